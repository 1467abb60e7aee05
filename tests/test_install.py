"""The ways in which users get Surefoot. The slow ones install from the package index."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.helpers import ROOT, write

pytestmark = pytest.mark.thorough

HEADLINE = "What is (12 + 3) * 2, and where do I keep my API key?"
TOP = ("graphs", "nodes", "stores", "corpus", "trajectories")


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def source_files():
    paths = [path.relative_to(ROOT) for top in ("surefoot", *TOP) for path in (ROOT / top).rglob("*") if path.is_file()]
    return [
        path
        for path in paths
        if "__pycache__" not in path.parts and path.parts[:2] not in [("surefoot", top) for top in TOP]
    ]


def test_the_wheel_holds_the_whole_tree_and_runs_beside_a_users_own_nodes():
    for path in (*source_files(), "pyproject.toml", "README.md"):
        write(Path("source", path), (ROOT / path).read_bytes())
    run(sys.executable, "-c", "from setuptools.build_meta import build_wheel; build_wheel('..')", cwd="source")
    with zipfile.ZipFile(next(Path().glob("*.whl"))) as wheel:
        packed = {name for name in wheel.namelist() if ".dist-info" not in name}
        wheel.extractall("site")
    assert packed == {f"surefoot/{path.as_posix().removeprefix('surefoot/')}" for path in source_files()}
    write("nodes/__init__.py", "raise ImportError('these are the nodes of the user')")
    script = "import surefoot.nodes, surefoot.cli.main as cli; print(surefoot.nodes.__file__); cli.main()"
    out = run(sys.executable, "-c", script, "ask", HEADLINE, env=os.environ | {"PYTHONPATH": "site"})
    assert all(words in out for words in (str(Path("site/surefoot/nodes")), "30", "[1] setup.md"))


@pytest.fixture
def repository():
    if not shutil.which("git") or not (ROOT / ".git").exists():
        pytest.skip("this is no git checkout")
    return ROOT


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="there it is run.cmd")
def test_run_in_a_clone_without_links(repository):
    run("git", "clone", "--quiet", "-c", "core.symlinks=false", repository, "克隆 a")
    assert Path("克隆 a/surefoot/nodes").is_file()
    assert "[1] setup.md" in run("./run", "surefoot", "ask", HEADLINE, cwd="克隆 a")
    assert (
        "Installing"
        not in subprocess.run(["./run", "surefoot", "doctor"], cwd="克隆 a", capture_output=True, text=True).stderr
    )


@pytest.mark.slow
def test_an_install_from_git(repository):
    run(sys.executable, "-m", "venv", "venv")
    python = Path("venv", "Scripts" if os.name == "nt" else "bin", "python").absolute()
    installer = ["uv", "pip", "install", "--python", python] if shutil.which("uv") else [python, "-m", "pip", "install"]
    run(*installer, f"git+{repository.as_uri()}")
    assert "[1] setup.md" in run(python, "-m", "surefoot", "ask", HEADLINE)
    assert (
        "extra `mcp`"
        in subprocess.run([python, "-m", "surefoot", "ask", "x", "--mcp", "m"], capture_output=True, text=True).stderr
    )
