"""What `run` and `run.cmd` do: make .venv if the dependencies changed, then run the arguments in it."""

import ast
import hashlib
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
BIN = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = BIN / ("python.exe" if os.name == "nt" else "python")


def pip_mirror() -> list[str]:
    """uv reads neither pip's files nor its variables, so pip is asked for the mirror."""
    listing = subprocess.run([sys.executable, "-m", "pip", "config", "list"], capture_output=True, text=True).stdout
    pairs = (line.partition("=") for line in listing.splitlines())
    config = {name: ast.literal_eval(value) for name, _, value in pairs if name.endswith(("index-url", "trusted-host"))}

    def setting(name: str) -> str:
        found = os.environ.get(f"PIP_{name.upper().replace('-', '_')}")
        return found or config.get(f"install.{name}") or config.get(f"global.{name}") or ""

    if not setting("index-url") or os.environ.keys() & {"UV_DEFAULT_INDEX", "UV_INDEX_URL"}:
        return []
    hosts = [f"--allow-insecure-host={host}" for host in setting("trusted-host").split()]
    return [f"--default-index={setting('index-url')}", *hosts]


def succeeds(*command: object) -> bool:
    return (
        subprocess.run(list(map(str, command)), cwd=ROOT, stdin=subprocess.DEVNULL, stdout=sys.stderr).returncode == 0
    )


def install() -> bool:
    wanted = ["--quiet", "--constraint", "constraints.txt", "--editable", ".[test]", "pip"]  # pip is for adding extras
    if uv := shutil.which("uv"):
        has_venv = PYTHON.exists() or succeeds(
            uv, "venv", "--quiet", "--allow-existing", "--python", sys.executable, VENV
        )
        # As pip does. Where Python may not keep bytecode, each start would otherwise compile every library again.
        options = ["--python", PYTHON, "--compile-bytecode", *pip_mirror()]
        if has_venv and succeeds(uv, "pip", "install", *options, *wanted):
            return True
        print("uv failed, so pip is tried.", file=sys.stderr)
    pip = [PYTHON, "-m", "pip", "--disable-pip-version-check"]
    return succeeds(sys.executable, "-m", "venv", VENV) and succeeds(*pip, "install", *wanted)


def main(command: list[str]) -> int:
    if not command:
        print('Name a command, such as: run surefoot ask "What is 2 + 3?"', file=sys.stderr)
        return 2
    # An editable install holds absolute paths, so a folder that was moved needs it anew.
    parts = [os.fsencode(ROOT), *((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))]
    stamp, digest = VENV / "surefoot-stamp", hashlib.sha256(b"".join(parts)).hexdigest()
    if not (PYTHON.exists() and stamp.exists() and stamp.read_text() == digest):
        print("Installing the dependencies into .venv. This happens once.", file=sys.stderr)
        if not install():
            print("Installing failed. Check the network or your pip mirror, or delete .venv.", file=sys.stderr)
            return 2
        stamp.write_text(digest)
    os.environ |= {"VIRTUAL_ENV": str(VENV), "PATH": f"{BIN}{os.pathsep}{os.environ.get('PATH', '')}"}
    if not (program := shutil.which(command[0])):
        print(f"There is no command {command[0]!r}. Try: run surefoot --help", file=sys.stderr)
        return 2
    if os.name != "nt":
        os.execv(program, [program, *command[1:]])
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is the command's to handle
    return subprocess.call([program, *command[1:]])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
