"""Small PDF and Word files, and embeddings whose meaning can be predicted."""

import io
import re

import docx
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from langchain_core.embeddings import Embeddings
from pypdf import PdfWriter
from pypdf.generic import (
    ArrayObject,
    DictionaryObject,
    NameObject,
    NumberObject,
    RectangleObject,
    StreamObject,
    TextStringObject,
)

TOPICS = ["car automobile vehicle parking parked", "holiday leave vacation", "lunch food eat canteen"]


def pdf(*pages, glyph=None, field=None):
    def named(**entries):
        values = {key: NameObject(value) if type(value) is str else value for key, value in entries.items()}
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in values.items()})

    writer, file = PdfWriter(), io.BytesIO()
    for text in pages:
        page, stream = writer.add_blank_page(600, 800), StreamObject()
        stream.set_data(f"BT /F 12 Tf 14 TL 50 700 Td ({text}) Tj ET".encode())
        font = named(Type="/Font", Subtype="/Type1", BaseFont="/Helvetica")
        if glyph:  # the code 1 has this glyph's name, and a table of letters that does not know it
            table = StreamObject()
            table.set_data(b"1 begincodespacerange <00> <FF> endcodespacerange 1 beginbfchar <01> <0000> endbfchar")
            differences = ArrayObject([NumberObject(1), NameObject(glyph)])
            font.update(named(Encoding=named(Differences=differences), ToUnicode=writer._add_object(table)))
        page[NameObject("/Resources")] = named(Font=named(F=font))
        if field:
            name, value = map(TextStringObject, field)
            widget = named(Subtype="/Widget", FT="/Tx", T=name, V=value, Rect=RectangleObject([0, 0, 99, 20]))
            fields = ArrayObject([writer.add_annotation(page, widget).indirect_reference])
            writer.root_object.update(named(AcroForm=named(Fields=fields)))
        page.replace_contents(stream)
    writer.write(file)
    return file.getvalue()


def word(heading, paragraph, *row):
    document = docx.Document()
    document.add_heading(heading)
    document.add_paragraph(paragraph)
    for cell, text in zip(document.add_table(1, len(row)).rows[0].cells, row, strict=True):
        cell.text = text
    return saved(document)


def saved(document):
    file = io.BytesIO()
    document.save(file)
    return file.getvalue()


def word_xml(body):
    """A Word file whose body is given as XML."""
    document = docx.Document()
    for element in parse_xml(f"<w:body {nsdecls('w', 'm')}>{body}</w:body>"):
        document.element.body.insert(-1, element)
    return saved(document)


def meaning(text):
    words = set(re.findall(r"\w+", text.lower()))
    counts = [float(len(words & set(topic.split()))) for topic in TOPICS]
    return [*counts, float(not any(counts))]


class Topics(Embeddings):
    def __init__(self, model="topics", padding=0):
        self.model, self.padding, self.embedded = model, padding, []

    def embed_documents(self, texts):
        self.embedded += texts
        return [self.embed_query(text) for text in texts]

    def embed_query(self, text):
        return meaning(text) + [0.0] * self.padding
