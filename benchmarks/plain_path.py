"""How much there is to read: python -m benchmarks.plain_path [--list]

It counts the source's lines, and the files and functions that one question with one call runs through, with no option
on. Building the agent is not counted, and neither are lambdas, comprehensions or the scripted model.
"""

import argparse
import sys
import threading
import time
from pathlib import Path

import surefoot
from surefoot.runtime.waiting import IDLE_SECONDS
from surefoot.testing import ScriptedModel, call

ROOT = Path(surefoot.__file__).resolve().parent.parent
FOLDERS = [ROOT / name for name in ("surefoot", "graphs", "nodes", "stores")]


def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


def functions_on_the_path() -> list[tuple[str, str]]:
    """Each with its file, in the order in which they are first entered."""
    agent = surefoot.build_agent(ScriptedModel([call("add", a=1, b=2), "3"] * 2), [add])
    question = {"messages": [("user", "What is 1 + 2?")]}
    agent.invoke(question)  # so that no lazy import is counted
    time.sleep(IDLE_SECONDS + 0.5)  # the worker threads end, and only new ones are traced
    entered: dict[tuple[str, str], None] = {}

    def note(frame, event, argument):
        if event == "call" and not frame.f_code.co_name.startswith("<"):
            entered[frame.f_code.co_filename, frame.f_code.co_qualname] = None

    threading.setprofile(note)
    sys.setprofile(note)
    agent.invoke(question)
    sys.setprofile(None)
    threading.setprofile(None)
    found = [(Path(file).resolve(), name) for file, name in list(entered)]
    own = [(path, name) for path, name in found if any(map(path.is_relative_to, FOLDERS)) and path.stem != "testing"]
    return [(path.relative_to(ROOT).as_posix(), name) for path, name in own]


def lines(suffix: str) -> int:
    paths = {path.resolve() for folder in FOLDERS for path in folder.rglob(f"*{suffix}")}
    return sum(len(path.read_bytes().splitlines()) for path in paths)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--list", action="store_true", help="name each function")
    wants_the_list = parser.parse_args().list
    functions = functions_on_the_path()
    files = list(dict.fromkeys(file for file, _ in functions))
    for file in files if wants_the_list else ():
        print(f"{file}: {', '.join(name for place, name in functions if place == file)}")
    print(f"The source: {lines('.py'):,} lines of Python, and {lines('.toml'):,} of texts.")
    print(f"The plain path: {len(files)} files, {len(functions)} functions.")


if __name__ == "__main__":
    main()
