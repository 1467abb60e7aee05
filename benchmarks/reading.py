"""Does each reader's cost grow in step with its file? python -m benchmarks.reading [--files DIR]

Each file is read and chunked in a process of its own, at a usual size and at ten times that. With --files, each file
in DIR/expected.json is searched too, and must give what that says.
"""

import argparse
import json
import resource
import shutil
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from benchmarks.common import print_table

USUAL = 3000  # paragraphs or rows
LINE = "Part {} is kept on the second floor, and is checked each spring."


def content(ending: str, count: int) -> str | bytes:
    import openpyxl
    import pptx

    from tests.documents.samples import pdf, saved, word_xml

    lines = [LINE.format(number) for number in range(count)]
    pages = [lines[start : start + 30] for start in range(0, count, 30)]
    if ending == "xlsx":
        book = openpyxl.Workbook()
        for number, line in enumerate(lines):
            book.active.append([number, line, number / 7])
        return saved(book)
    if ending == "pptx":
        deck = pptx.Presentation()
        for page in pages:
            deck.slides.add_slide(deck.slide_layouts[1]).placeholders[1].text = "\n".join(page)
        return saved(deck)
    if ending == "docx":
        cells = (f"<w:tc><w:p><w:r><w:t>{line}</w:t></w:r></w:p></w:tc>" for line in lines)
        return word_xml("<w:tbl>" + "".join(f"<w:tr>{cell}{cell}</w:tr>" for cell in cells) + "</w:tbl>")
    if ending == "pdf":
        return pdf(*(") Tj T* (".join(page) for page in pages))
    if ending == "ipynb":
        return json.dumps({"cells": [{"cell_type": "markdown", "source": line} for line in lines]})
    form = {"csv": '1,"{}"\n', "html": "<p>{}</p>\n<table><tr><td>a<td>b</table>", "md": "## Part\n\n{}\n\n"}
    return "".join(map(form.get(ending, "{}\n").format, lines))


def peak_megabytes() -> float:
    status = Path("/proc/self/status")  # on Linux, getrusage also counts the parent
    if status.exists():
        return int(status.read_text().partition("VmHWM:")[2].split()[0]) / 1000
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def cost(warm_up: Path, path: Path) -> tuple[float, float]:
    from surefoot.stores.documents.chunking import Chunking, chunks
    from surefoot.stores.documents.reading import read

    read(warm_up)
    started, before = time.process_time(), peak_megabytes()
    chunks(path.name, read(path).blocks, Chunking())
    return time.process_time() - started, peak_megabytes() - before


def gives(path: Path, expected: dict) -> bool:
    from surefoot import Retriever

    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        shutil.copy(path, folder)
        hits = Retriever(folder).search(expected["query"]).hits
    texts = ["".join((hit["title"] + hit["text"]).split()) for hit in hits]
    holds = any(all("".join(words.split()) in text for words in expected["holds"]) for text in texts)
    never = "never" not in expected or not any(expected["never"] in text for text in texts)
    once = "once" not in expected or sum(hit["text"].count(expected["once"]) for hit in hits) == 1
    return holds and never and once


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=Path)
    files = parser.parse_args().files
    table: list[list[object]] = [["", "CPU s", "at ten times, as a ratio", "MB", "MB at ten times"]]
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool,
    ):
        for ending in ("txt", "md", "py", "html", "csv", "xlsx", "docx", "pptx", "ipynb", "pdf"):
            paths = {count: Path(folder, f"{count}.{ending}") for count in (3, USUAL, 10 * USUAL)}
            for count, path in paths.items():
                made = content(ending, count)
                path.write_bytes(made.encode() if isinstance(made, str) else made)
            usual, large = (pool.submit(cost, paths[3], paths[count]).result() for count in (USUAL, 10 * USUAL))
            table.append([ending, usual[0], large[0] / usual[0], round(usual[1]), round(large[1])])
    print_table(table)
    if files:
        expected = json.loads((files / "expected.json").read_text(encoding="utf-8"))
        missed = [name for name, wanted in expected.items() if not gives(files / name, wanted)]
        print(f"{len(expected) - len(missed)} of {len(expected)} files give what is expected.", *missed)
        raise SystemExit(bool(missed))


if __name__ == "__main__":
    main()
