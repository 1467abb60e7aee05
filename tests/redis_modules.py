"""Imitate the JSON and search modules of Redis 8, which Debian and conda-forge do not build, before a real Redis.

Only what LangGraph's Redis saver asks for is here. Every other command, expiry included, is the real server's.
"""

import json
import re
import socketserver
import threading
from contextlib import contextmanager

import redis


@contextmanager
def with_modules(url):
    """The address of a Redis that answers `JSON.*` and `FT.*`. A server that has the modules is used as it is."""
    with redis.Redis.from_url(url) as client:
        if _has_json(client):
            yield url
            return
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Handler) as server:
        server.daemon_threads = True
        server.url = url
        server.one_at_a_time = threading.Lock()  # as in Redis, where no command cuts into another
        server.prefixes = {}  # of the keys, by index
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"redis://127.0.0.1:{server.server_address[1]}?protocol=2"
        server.shutdown()


def _has_json(client):
    try:
        client.execute_command("JSON.GET", "nothing")
    except redis.ResponseError:
        return False
    return True


class _Handler(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        self.real = redis.Connection(**redis.connection.parse_url(self.server.url), protocol=2)
        while header := self.rfile.readline():
            words = [self.rfile.read(int(self.rfile.readline()[1:]) + 2)[:-2] for _ in range(int(header[1:]))]
            try:
                with self.server.one_at_a_time:
                    reply = self.answer(*[word.decode() for word in words])
            except redis.ResponseError as error:
                reply = error
            self.wfile.write(_encoded(reply))
        self.real.disconnect()

    def ask(self, *words):
        self.real.send_command(*words)
        return self.real.read_response()

    def answer(self, *words):
        match words:
            case "JSON.SET", key, "$", value:
                return self.ask("SET", key, value, "KEEPTTL")
            case "JSON.GET", key, *paths:
                value = self.ask("GET", key)
                if value is None or paths in ([], ["."]):
                    return value
                found = {path: _at(json.loads(value), path) for path in paths}
                return json.dumps(found if len(paths) > 1 else found[paths[0]])
            case "JSON.MERGE", key, "$", value:
                merged = json.loads(self.ask("GET", key) or "{}") | json.loads(value)
                return self.ask("SET", key, json.dumps(merged), "KEEPTTL")
            case "FT.INFO", index:
                if index not in self.server.prefixes:
                    raise redis.ResponseError("Unknown index name")
                return ["index_name", index]
            case "FT.CREATE", index, *options:
                self.server.prefixes[index] = options[options.index("PREFIX") + 2].rstrip(":")
                return "OK"
            case "FT.SEARCH", index, query, *options:
                return self.search(index, query, options)
        return self.ask(*words)

    def search(self, index, query, options):
        tags = re.findall(r"@(\w+):\{(.*?)\}", query.replace("\\", ""))
        numbers = re.findall(r"@(\w+):\[(\S+) \2\]", query)
        hits = []
        for key in self.ask("KEYS", f"{self.server.prefixes[index]}:*"):
            document = json.loads(self.ask("GET", key) or "{}")
            if all(str(document.get(name)) in wanted.split("|") for name, wanted in tags + numbers):
                hits.append((key, document))
        hits.sort(key=lambda hit: hit[0], reverse="DESC" in options)
        start = options.index("RETURN") + 2
        names = options[start : start + int(options[start - 1])]
        reply = [len(hits)]
        for key, document in hits[: int(options[options.index("LIMIT") + 2])]:
            values = {name: document.get(name.removeprefix("$.")) for name in names}
            fields = [(name, value if isinstance(value, str) else json.dumps(value)) for name, value in values.items()]
            reply += [key, [word for field in fields for word in field]]
        return reply


def _at(document, path):
    for name in path.split(".")[1:]:
        if name not in document:
            return []
        document = document[name]
    return [document]


def _encoded(reply):
    match reply:
        case None:
            return b"$-1\r\n"
        case int():
            return b":%d\r\n" % reply
        case str():
            return _encoded(reply.encode())
        case bytes():
            return b"$%d\r\n%s\r\n" % (len(reply), reply)
        case list():
            return b"*%d\r\n" % len(reply) + b"".join(map(_encoded, reply))
    return f"-ERR {reply}\r\n".encode()
