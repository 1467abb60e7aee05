"""Run LangChain's own agent tests on `build_agent`: python -m benchmarks.langchain_tests [FOLDER] [-- PYTEST ARGUMENTS]

It downloads the source package of the installed `langchain` into FOLDER, a temporary one by default, and needs the
extra `benchmarks`. The tests run twice: as they are, and with `build_agent` in the place of `create_agent`. A test
counts if it builds an agent and passes the first time.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from importlib.metadata import version
from pathlib import Path

from benchmarks.common import print_table

ROOT = Path(__file__).resolve().parent.parent
TARGET = 0.7


def source_tree(folder: Path) -> Path:
    """Only the tests and their settings are kept, so that they import the installed `langchain`."""
    name = f"langchain-{version('langchain')}"
    if not (folder / name / "tests").is_dir():
        wanted = ["--no-deps", "--no-binary", "langchain", "--dest", folder, name.replace("-", "==")]
        subprocess.run([sys.executable, "-m", "pip", "download", "--quiet", *wanted], check=True)
        shutil.unpack_archive(folder / f"{name}.tar.gz", folder, filter="data")
    shutil.rmtree(folder / name / "langchain", ignore_errors=True)
    return folder / name


def outcomes(tree: Path, *, swap: bool, more: list[str]) -> dict[str, dict]:
    """By each test's id: whether it built an agent, whether it passed, and if not, why."""
    out = tree / f"{'swapped' if swap else 'original'}.json"
    env = {"PYTHONPATH": str(ROOT), "SWAP_AGENT": "1" if swap else "", "OUTCOMES": str(out)}
    env |= {"LANGSMITH_TRACING": "false", "LANGGRAPH_TEST_FAST": "1"}  # the second leaves out tests that need servers
    options = ["-p", "benchmarks.swap_plugin", "-o", "addopts=", "--disable-socket", "--allow-unix-socket", "-q"]
    options += ["--timeout", "20", "--tb", "short"]
    command = [sys.executable, "-m", "pytest", *options, "tests/unit_tests/agents", *more]
    with out.with_suffix(".log").open("w") as log:
        subprocess.run(command, cwd=tree, env=os.environ | env, stdout=log, stderr=log, check=False)
    return json.loads(out.read_text(encoding="utf-8"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("more", nargs="*")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        tree = source_tree((arguments.folder or Path(scratch)).absolute())
        original, swapped = (outcomes(tree, swap=swap, more=arguments.more) for swap in (False, True))

    counted = [name for name, test in original.items() if test["built"] and test["passed"]]
    failed = [name for name in counted if not swapped.get(name, {}).get("passed")]
    for name in failed:
        print(f"{name.removeprefix('tests/unit_tests/agents/')}\n    {swapped.get(name, {}).get('why', 'not run')}")
    by_file = Counter(name.partition("::")[0].rpartition("/")[2] for name in failed)
    print()
    print_table([["file", "failed"], *map(list, by_file.most_common())])
    share = 1 - len(failed) / len(counted)
    print(f"{len(counted) - len(failed)} of {len(counted)} tests that build an agent pass ({share:.1%}).")
    sys.exit(share < TARGET)


if __name__ == "__main__":
    main()
