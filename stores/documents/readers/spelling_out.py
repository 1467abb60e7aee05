"""Write out, as plain characters, what the libraries would drop from an Office file.

Left alone, they read "10⁶ cells for 3‑5 days" as "106 cells for 35 days".
"""

import itertools
from collections.abc import Mapping
from typing import Any

from lxml import etree

from surefoot.stores.documents.readers.blocks import lowered, raised, struck

_SIGNS = (
    b"vertAlign",
    b"baseline=",
    b"noBreakHyphen",
    b":sym ",
    b"vanish",
    b":ruby",
    b"ffData",
    b"rStyle",
    b"<strike",
    b'="Symbol"',
    b'="Wingdings',
)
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


def style_positions(styles: bytes) -> dict[str, str]:
    """For each of Word's styles, whether it raises, lowers or hides its text."""
    return {attribute(style, "styleId"): _position(style, {}) for style in parsed(styles).iterfind("{*}style")}


def spelt_out(xml: bytes, styles: Mapping[str, str] | None = None) -> bytes:
    """One XML part, rewritten if it needs it."""
    if not any(sign in xml for sign in _SIGNS):
        return xml
    root = parsed(xml)
    for element in list(root.iter("{*}noBreakHyphen", "{*}sym", "{*}ruby")):
        if element.getparent().tag.endswith("}r"):
            _to_text(element)
    for field in root.iter("{*}ffData"):
        _show_field(field)
    for fonts in root.iterfind(".//{*}r/{*}rPr/{*}rFonts"):
        _from_font(fonts)
    for parent in dict.fromkeys(run.getparent() for run in root.iter("{*}r")):
        for position, runs in itertools.groupby(parent.iterchildren("{*}r"), lambda run: _position(run, styles or {})):
            if position:
                _shift(position, [text for run in runs for text in run.iterchildren("{*}t")])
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


def _from_font(fonts: Any) -> None:
    """In the font Symbol, "5 mg" shows as "5 μg"."""
    characters = _FONTS.get(attribute(fonts, "ascii"), {})
    for text in fonts.getparent().getparent().iterchildren("{*}t") if characters else ():
        text.text = "".join(characters.get(chr(ord(each) % 0xF000), each) for each in text.text or "")


def _show_field(field: Any) -> None:
    """An older form's check box or list of choices. Its state is written before the field."""

    def value(path: str, default: str) -> str:
        found = field.find(path)
        return default if found is None else attribute(found, "val", "1")

    choices = [attribute(each, "val") for each in field.iterfind("{*}ddList/{*}listEntry")]
    if field.find("{*}checkBox") is not None:
        is_ticked = value("{*}checkBox/{*}checked", value("{*}checkBox/{*}default", "0")) in ("1", "true", "on")
        shown = "☑" if is_ticked else "☐"
    else:
        chosen = int(value("{*}ddList/{*}result", "0"))
        shown = "".join(choices[chosen : chosen + 1])
    run = field.getparent().getparent()
    before = etree.Element(run.tag)
    etree.SubElement(before, run.tag.removesuffix("r") + "t").text = shown
    run.addprevious(before)


def _position(run: Any, styles: Mapping[str, str]) -> str:
    style = run.find("{*}rPr")
    if style is None:
        return ""
    hidden, aligned = style.find("{*}vanish"), style.find("{*}vertAlign")
    if hidden is not None and attribute(hidden, "val") not in ("0", "false", "off"):
        return "hidden"
    if aligned is not None:
        return attribute(aligned, "val").removeprefix("baseline")
    strike, named = style.find("{*}strike"), style.find("{*}rStyle")
    if strike is not None and "spreadsheetml" in run.tag and attribute(strike, "val") not in ("0", "false"):
        return "struck"
    if named is not None:
        return styles.get(attribute(named, "val"), "")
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
        texts[0].text = {"superscript": raised, "struck": struck}.get(position, lowered)(whole)
        texts[0].set("{http://www.w3.org/XML/1998/namespace}space", "preserve")
