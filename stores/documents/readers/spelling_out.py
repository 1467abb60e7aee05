"""Write out, as plain characters, what anydoc would drop from a Word or PowerPoint file.

Left alone, it reads "10⁶ cells for 3‑5 days" as "106 cells for 35 days".
"""

import itertools
from typing import Any

from lxml import etree

from surefoot.stores.documents.readers.blocks import lowered, raised

NEW_SLIDE = "\ue000"  # anydoc does not say where a slide starts, so each gets this as its first text
_SLIDE_MARK = '<sp xmlns="{p}" xmlns:a="{a}"><txBody><a:p><a:r><a:t>' + NEW_SLIDE + "</a:t></a:r></a:p></txBody></sp>"
_SIGNS = (b"vertAlign", b"baseline=", b"noBreakHyphen", b":sym ", b"vanish", b":ruby", b":spTree")
# Word stores a character of these fonts by its place in the font.
_FONTS = {
    "Symbol": dict(
        zip(
            "abgdezhqiklmnxoprstufcywDGLPQSWF\xa3\xb3\xb1\xb4\xb8\xb9\xbb\xb0\xac\xae\xb7\xa5-\xd2\xd3\xd4",
            "αβγδεζηθικλμνξοπρστυφχψωΔΓΛΠΘΣΩΦ≤≥±×÷≠≈°←→•∞−®©™",
            strict=True,
        )
    ),
    "Wingdings": dict(zip("\xfc\xfb\xfe\xfd\xa8o\xe0\xdf", "✓✗☑☒☐☐→←", strict=True)),
    "Wingdings 2": dict(zip("PORT\xa3", "✓✗☑☒☐", strict=True)),
}


def parsed(xml: bytes) -> Any:
    return etree.fromstring(xml, etree.XMLParser(resolve_entities=False))


def spelt_out(xml: bytes) -> bytes:
    """One XML part, rewritten if it needs it."""
    if not any(sign in xml for sign in _SIGNS):
        return xml
    root = parsed(xml)
    for element in list(root.iter("{*}noBreakHyphen", "{*}sym", "{*}ruby")):
        if element.getparent().tag.endswith("}r"):
            _to_text(element)
    for parent in dict.fromkeys(run.getparent() for run in root.iter("{*}r")):
        for position, runs in itertools.groupby(parent.iterchildren("{*}r"), _position):
            if position:
                _shift(position, [text for run in runs for text in run.iterchildren("{*}t")])
    if root.tag.endswith("}sld"):
        presentation = etree.QName(root).namespace or ""
        mark = _SLIDE_MARK.format(p=presentation, a=presentation.replace("presentationml", "drawingml"))
        root.find(".//{*}spTree").insert(0, etree.fromstring(mark))
    return bytes(etree.tostring(root))


def attribute(element: Any, name: str, default: str = "") -> str:
    """By its name alone, as Strict files have other namespaces."""
    return next((value for key, value in element.items() if key.rpartition("}")[2] == name), default)


def _to_text(element: Any) -> None:
    namespace, _, name = element.tag.rpartition("}")
    if name == "noBreakHyphen":
        text = "\u2011"
    elif name == "ruby":
        text = "".join(each.text or "" for each in element.iterfind("{*}rubyBase//{*}t"))
    else:
        code = chr(int(attribute(element, "char", "0"), 16) % 256)
        text = _FONTS.get(attribute(element, "font"), {}).get(code, "\ufffd")
    element.clear()
    element.tag, element.text = f"{namespace}}}t", text


def _position(run: Any) -> str:
    style = run.find("{*}rPr")
    if style is None:
        return ""
    hidden, aligned = style.find("{*}vanish"), style.find("{*}vertAlign")
    if hidden is not None and attribute(hidden, "val") not in ("0", "false", "off"):
        return "hidden"
    if aligned is not None:
        return attribute(aligned, "val").removeprefix("baseline")
    height = float(style.get("baseline", "0").rstrip("%"))  # PowerPoint's way
    if height:
        return "superscript" if height > 0 else "subscript"
    return ""


def _shift(position: str, texts: list[Any]) -> None:
    """Word may split one raised word over several runs. The first gets it whole."""
    whole = "".join(text.text or "" for text in texts)
    for text in texts:
        text.text = ""
    if texts and position != "hidden":
        texts[0].text = raised(whole) if position == "superscript" else lowered(whole)
        texts[0].set("{http://www.w3.org/XML/1998/namespace}space", "preserve")
