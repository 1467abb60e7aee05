"""Run the Dockerfile's own commands without Docker: python scripts/check_dockerfile.py PYTHON

A temporary folder stands for /app, PYTHON for the base image's, and loopback for the container's network. Run as root,
it also changes to the image's user, who must then be able to run PYTHON. No image is built.
"""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path
from string import Template

ROOT = Path(__file__).resolve().parent.parent
KEPT = ("PIP_", "SSL_", "REQUESTS_CA", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")  # how this computer reaches packages


def copy_context(target: Path) -> None:
    """What .dockerignore lets through."""
    target.mkdir()
    for name in re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(encoding="utf-8"), re.MULTILINE):
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, target / name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(ROOT / name, target)


def build(app: Path, env: dict[str, str], port: int) -> dict[str, str]:
    """Follow the instructions. Returns those that only describe the image."""
    text = (ROOT / "Dockerfile").read_text(encoding="utf-8")
    text = text.replace("/app", str(app)).replace("0.0.0.0", "127.0.0.1").replace("2027", str(port))
    about = {}
    for line in (line for line in text.splitlines() if not line.startswith("#")):
        instruction, _, rest = line.partition(" ")
        if instruction in ("ARG", "ENV"):
            env.update(each.split("=", 1) for each in Template(rest).substitute(env).split())
        elif instruction == "COPY":
            copy_context(app / rest.split()[1])
        elif instruction == "RUN":
            owned = rest if os.getuid() == 0 else rest.replace("10001:10001", str(os.getuid()))
            subprocess.run(["sh", "-c", owned], cwd=app, env=env, check=True, stdout=subprocess.DEVNULL)
        elif instruction in ("FROM", "WORKDIR", "USER", "VOLUME", "EXPOSE", "HEALTHCHECK", "CMD"):
            about[instruction] = rest
        else:
            raise SystemExit(f"This check does not know the instruction {instruction}.")
    return about


def run(app: Path, env: dict[str, str], about: dict[str, str]) -> None:
    user = int(about["USER"].partition(":")[0])
    assert user != 0, "the image runs as root"
    options = {"cwd": app, "env": env, **({"user": user, "group": user} if os.getuid() == 0 else {})}
    health = json.loads(about["HEALTHCHECK"].partition("CMD")[2])
    assert subprocess.run(health, stderr=subprocess.DEVNULL, **options).returncode, "healthy with no server"
    with subprocess.Popen(json.loads(about["CMD"]), stdout=subprocess.PIPE, text=True, **options) as server:
        try:
            url, token = re.search(r"(http://\S+)#token=(\S+)", server.stdout.readline()).groups()
            time.sleep(1)
            subprocess.run(health, check=True, **options)
            body = {"threadId": "t", "runId": "r", "messages": [{"id": "m", "role": "user", "content": "6 * 7"}]}
            headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
            request = urllib.request.Request(f"{url}agent", json.dumps(body).encode(), headers)
            assert b"= 42" in urllib.request.urlopen(request, timeout=60).read()
            assert b"export" in urllib.request.urlopen(f"{url}static/vendor/preact.min.js", timeout=60).read()
            assert Path(about["VOLUME"], "threads.db").is_file(), "the thread is not in the volume"
        finally:
            server.terminate()
    assert server.returncode == 0, f"it ended with {server.returncode}"


def main() -> None:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        app = Path(folder)
        app.chmod(0o755)
        env = {name: value for name, value in os.environ.items() if name.upper().startswith(KEPT)}
        env["PATH"] = f"{Path(sys.argv[1]).parent}:/usr/bin:/bin"
        run(app, env, build(app, env, port))
    print("The Dockerfile's commands ran, and the page answered. No image was built.")


if __name__ == "__main__":
    main()
