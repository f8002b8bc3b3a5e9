"""A client of the language server, which keeps its own copy of each document as an editor does."""

import json
import os
import queue
import re
import subprocess
import threading
from collections.abc import Callable
from typing import Any

from .project import BINARY, Project

# Only turns a hang into a failure.
PATIENCE = 120


def position(text: str, offset: int) -> dict[str, int]:
    lines = re.split(r"\r\n|\r|\n", text[:offset])
    return {"line": len(lines) - 1, "character": len(lines[-1].encode("utf-16-le")) // 2}


def offset(text: str, place: dict[str, int]) -> int:
    start = [0, *(end.end() for end in re.finditer(r"\r\n|\r|\n", text))][place["line"]]
    return start + len(text[start:].encode("utf-16-le")[: place["character"] * 2].decode("utf-16-le"))


class Editor:
    def __init__(self, project: Project, **initialize: Any) -> None:
        self.project = project
        self.texts: dict[str, str] = {}
        self.versions: dict[str, int] = {}
        self.unread: list[Any] = []
        self._ids = 0
        self._inbox: queue.Queue[Any] = queue.Queue()
        environment = os.environ | {"XDG_CACHE_HOME": str(project.folder.parent / "cache")}
        self.process = subprocess.Popen(
            [BINARY, "lsp", "--stdio"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment
        )
        threading.Thread(target=self._read, daemon=True).start()
        self.request("initialize", {"rootUri": project.folder.as_uri(), "capabilities": {}} | initialize)
        self.notify("initialized", {})

    def _read(self) -> None:
        assert self.process.stdout
        while header := self.process.stdout.readline():
            self.process.stdout.readline()
            self._inbox.put(json.loads(self.process.stdout.read(int(header.split(b":")[1]))))
        self._inbox.put(None)

    def send_bytes(self, body: bytes) -> None:
        assert self.process.stdin
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def notify(self, method: str, params: Any, **more: Any) -> None:
        self.send_bytes(json.dumps({"jsonrpc": "2.0", "method": method, "params": params} | more).encode())

    def take(self, wanted: Callable[[Any], object]) -> Any:
        """Waits for a message."""
        for message in self.unread:
            if wanted(message):
                self.unread.remove(message)
                return message
        while True:
            message = self._inbox.get(timeout=PATIENCE)
            assert message is not None, "the server has ended"
            if wanted(message):
                return message
            self.unread.append(message)

    def start(self, method: str, params: Any) -> int:
        self._ids += 1
        self.notify(method, params, id=self._ids)
        return self._ids

    def response(self, number: int) -> Any:
        return self.take(lambda message: message.get("id") == number and "method" not in message)

    def request(self, method: str, params: Any) -> Any:
        """The result, or for a refusal `{"error": …}`."""
        response = self.response(self.start(method, params))
        return {"error": response["error"]} if "error" in response else response.get("result")

    def uri(self, name: str) -> str:
        return name if ":" in name else (self.project.folder / name).as_uri()

    def ask(self, method: str, name: str, after: str = "", **more: Any) -> Any:
        """Asks with the cursor at the end of the first `after`."""
        text = self.texts[name]
        cursor = position(text, text.index(after) + len(after))
        params = {"textDocument": {"uri": self.uri(name)}, "position": cursor}
        return self.request(f"textDocument/{method}", params | more)

    def open(self, name: str, text: str) -> None:
        self.texts[name], self.versions[name] = text, self.versions.get(name, 0) + 1
        document = {"uri": self.uri(name), "languageId": "nodecfg", "version": self.versions[name], "text": text}
        self.notify("textDocument/didOpen", {"textDocument": document})

    def replace(self, name: str, old: str, new: str) -> None:
        text = self.texts[name]
        start = text.index(old)
        span = {"start": position(text, start), "end": position(text, start + len(old))}
        self.apply(name, [{"range": span, "newText": new}])

    def apply(self, name: str, edits: list[Any]) -> None:
        edits = sorted(edits, key=lambda edit: -offset(self.texts[name], edit["range"]["start"]))
        for edit in edits:
            text, span = self.texts[name], edit["range"]
            self.texts[name] = text[: offset(text, span["start"])] + edit["newText"] + text[offset(text, span["end"]) :]
        self.versions[name] += 1
        document = {"uri": self.uri(name), "version": self.versions[name]}
        changes = [{"range": edit["range"], "text": edit["newText"]} for edit in edits]
        self.notify("textDocument/didChange", {"textDocument": document, "contentChanges": changes})

    def text_at(self, name: str, span: Any) -> str:
        text = self.texts.get(name) or (self.project.folder / name).read_text()
        return text[offset(text, span["start"]) : offset(text, span["end"])]

    def diagnostics(self, name: str, codes: list[str] | None = None) -> Any:
        """The next ones for the document's present version; with `codes`, the next that have them."""

        def wanted(message: Any) -> bool:
            if message.get("method") != "textDocument/publishDiagnostics":
                return False
            params = message["params"]
            is_present = params["uri"] == self.uri(name) and params.get("version") == self.versions.get(name)
            return is_present and codes in (None, [found["code"] for found in params["diagnostics"]])

        return self.take(wanted)["params"]["diagnostics"]

    def close(self) -> None:
        """Ends the server as the protocol says, and asserts that it goes quietly."""
        try:
            assert self.request("shutdown", None) is None
            self.notify("exit", None)
            assert self.process.wait(PATIENCE) == 0
        finally:
            self.process.kill()
