"""Word, Excel and PowerPoint files are zip archives of XML. Measure one before a library unpacks it."""

import io
import zipfile

from surefoot.messages import say
from surefoot.stores.documents.readers.blocks import UnreadableError

MAX_XML_BYTES = 200_000_000
_OLD_OR_LOCKED = b"\xd0\xcf\x11\xe0"  # how a .doc starts, and so does any Office file with a password


def xml_parts(data: bytes, max_elements: int, max_bytes: int = MAX_XML_BYTES) -> dict[str, bytes]:
    """Each XML file of the archive, by its name. Pictures and films are left packed."""
    if data.startswith(_OLD_OR_LOCKED):
        raise UnreadableError(say("documents.locked_or_old"))
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        wanted = [part for part in archive.infolist() if part.filename.lower().endswith((".xml", ".rels"))]
        if sum(part.file_size for part in wanted) > max_bytes:
            raise UnreadableError(say("documents.unpacks_too_large", most=max_bytes // 1000000))
        parts = {part.filename: archive.read(part) for part in wanted}
    if sum(xml.count(b"<") - xml.count(b"</") for xml in parts.values()) > max_elements:
        raise UnreadableError(say("documents.too_many_elements", most=max_elements))
    return parts


def packed(parts: dict[str, bytes]) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, xml in parts.items():
            archive.writestr(name, xml)
    return file.getvalue()
