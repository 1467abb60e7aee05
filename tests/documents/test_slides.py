"""A slide is read as it is seen, with its charts and comments."""

import datetime

import pptx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pptx.chart.data import CategoryChartData, XyChartData
from pptx.enum.chart import XL_CHART_TYPE
from pptx.opc.package import Part
from pptx.opc.packuri import PackURI
from pptx.util import Inches

from surefoot.stores.documents.readers.office import read_slides
from tests.documents.samples import saved

COLUMNS = [("Allowed", 0, 3), ("Laptops", 0, 5), ("Forbidden", 5, 3), ("Knives", 5, 5)]


def new_slide(layout=5):
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[layout])
    slide.shapes.title.text = "Rules"
    return deck, slide


def add(shapes, text, x, y, width=4):
    shapes.add_textbox(Inches(x), Inches(y), Inches(width), Inches(0.8)).text = text


def texts(deck):
    return [block.text for block in read_slides(saved(deck)) if block.text]


@pytest.mark.parametrize(
    "seen",
    [
        [("Bring these", 0, 2, 9), *COLUMNS, ("Ask us", 0, 6, 9)],
        [("Allowed", 1, 2), ("Laptops", 1.2, 3), ("Forbidden", 0.9, 4), ("Knives", 1.2, 5)],
    ],
)
@settings(max_examples=4)
@given(data=st.data())
def test_boxes_are_read_as_they_are_seen_in_whatever_order_they_were_added(seen, data):
    deck, slide = new_slide()
    for box in data.draw(st.permutations(seen)):
        add(slide.shapes, *box)
    assert texts(deck) == ["Rules", *(box[0] for box in seen)]


def test_a_group_a_grid_and_a_placeholder_that_was_never_moved():
    deck, slide = new_slide(layout=1)
    slide.placeholders[1].text = "Body"
    group = slide.shapes.add_group_shape()
    for x, column in ((5, "123"), (0, "ABC")):
        for y, text in enumerate(column, 8):
            add(group.shapes, text, x, y)
    add(slide.shapes, "Above", 3, 1)
    assert texts(deck) == ["Rules", "Above", "- Body", "A | 1", "B | 2", "C | 3"]


def test_a_charts_numbers_keep_their_names():
    deck, slide = new_slide()
    sales, shares, points = CategoryChartData(), CategoryChartData(number_format="0%"), XyChartData()
    sales.categories = ["Q1", "Q2", "Q3"]
    sales.add_series("Sales", [10, None, 30])
    shares.categories = [datetime.date(2025, 3, 1)]
    shares.add_series("Share", [0.07])
    points.add_series("Speed").add_data_point(1.5, 2)
    for y, (kind, data) in enumerate([("LINE", sales), ("PIE", shares), ("XY_SCATTER", points)], 2):
        chart = slide.shapes.add_chart(XL_CHART_TYPE[kind], 0, Inches(y), 9, 9, data).chart
    chart.chart_title.text_frame.text = "In knots"
    assert "; ".join(texts(deck)) == (
        "Rules; Chart; Category | Sales; Q1 | 10; Q3 | 30; Chart; Category | Share; 2025-03-01 | 7%; "
        "Chart: In knots; Category | Speed; 1.5 | 2"
    )


@pytest.mark.parametrize(
    "comment", ["<text>Now 40.</text>", "<txBody><p><r><t>Now </t></r><r><t>40.</t></r></p></txBody>"]
)
def test_a_comment_stands_on_its_slide(comment):
    deck, slide = new_slide()
    xml = f'<cmLst xmlns="urn:x"><cm>{comment}</cm></cmLst>'.encode()
    part = Part(PackURI("/ppt/comments/comment1.xml"), "application/xml", deck.part.package, xml)
    slide.part.relate_to(part, "http://schemas.openxmlformats.org/officeDocument/2006/relationships/comments")
    assert texts(deck) == ["Rules", "Comment: Now 40."]


def test_narrow_labels_stay_with_their_texts():
    deck, slide = new_slide()
    for box in [("Q1", 0, 2, 1), ("Q2", 0, 4, 1), ("Build it", 2, 2, 7), ("Launch it", 2, 4, 7)]:
        add(slide.shapes, *box)
    assert texts(deck) == ["Rules", "Q1 | Build it", "Q2 | Launch it"]
