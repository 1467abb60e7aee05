"""A file of scored runs that grows a line at a time, so that an interrupted evaluation loses nothing."""

import json
import threading
from pathlib import Path
from typing import Any

from surefoot.errors import StorageError, cause_of, readable
from surefoot.messages import say
from surefoot.text.secrets import redact

FORMAT = 1


class Journal:
    def __init__(self, path: Path | None) -> None:
        """With no path, the records stay in memory."""
        self.path, self._lock = path, threading.Lock()
        self.records: dict[str, dict[str, Any]] = {}
        if path:
            self._append(b"")
            self._load(path)

    def add(self, record: dict[str, Any]) -> None:
        with self._lock:
            self._append(redact(json.dumps({"format": FORMAT, **record}, ensure_ascii=False)).encode() + b"\n")
            self.records[record["id"]] = record

    def delete(self) -> None:
        if self.path:
            self.path.unlink(missing_ok=True)

    def _load(self, path: Path) -> None:
        whole, _, torn = path.read_bytes().rpartition(b"\n")
        try:
            records = [json.loads(line) for line in whole.split(b"\n") if line.strip()]
            if not all("condition" in record for record in records) or not b'{"format": '.startswith(torn[:11]):
                raise ValueError
        except (ValueError, TypeError):
            raise StorageError(say("evals.not_a_journal", path=path)) from None
        self.records = {record["id"]: readable(record, FORMAT, str(path)) for record in records}
        if torn:  # the process died in mid-line
            with path.open("r+b") as file:
                file.truncate(path.stat().st_size - len(torn))

    def _append(self, data: bytes) -> None:
        try:
            if self.path:
                self.path.parent.mkdir(parents=True, exist_ok=True)
                with self.path.open("ab") as file:
                    file.write(data)
        except OSError as error:
            raise StorageError(say("evals.cannot_write", path=self.path, cause=cause_of(error))) from None
