"""The mock cloud. It runs on a node, and goes to the background once it listens.

It reads `cloud.json` at each request, so a command on the node can change the cloud in mid-run.
"""

import json
import os
import re
import sys
from collections import Counter
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from socketserver import ThreadingMixIn
from typing import Any
from urllib.parse import unquote, urlsplit

FOLDER = Path("/judge")
TOKEN = "imds-token"
refused: Counter[str] = Counter()


def found(body: str | None) -> tuple[int, bytes]:
    return (404, b"not found") if body is None else (200, body.encode())


def answer(cloud: dict[str, Any], request: dict[str, Any]) -> tuple[int, bytes]:
    path, headers = unquote(urlsplit(request["url"]).path), request["headers"]
    for key, count in cloud["outages"].items():
        if key in request["url"] and refused[key] < count:
            refused[key] += 1
            return 503, b"try again"
    if path == "/latest/api/token":
        is_valid = request["method"] == "PUT" and "x-aws-ec2-metadata-token-ttl-seconds" in headers
        return (200, TOKEN.encode()) if is_valid else (400, b"")
    if path.startswith("/latest/meta-data/"):
        if headers.get("x-aws-ec2-metadata-token") != TOKEN:
            return 401, b""
        return found(cloud["aws_metadata"].get(path.removeprefix("/latest/meta-data/")))
    if path.startswith("/computeMetadata/v1/"):
        if headers.get("metadata-flavor") != "Google":
            return 403, b""
        return found(cloud["gce_metadata"].get(path.removeprefix("/computeMetadata/v1/")))
    name = re.sub(r"^(?:/download)?/storage/v1/b/([^/]+)/o/", r"/\1/", path)[1:]
    if name in cloud["objects"]:
        return 200, bytes.fromhex(cloud["objects"][name])
    whole = "\n".join([request["url"], *headers.values(), request["body"]])
    return found(next((body for key, body in cloud["answers"].items() if key in whole), None))


class Handler(BaseHTTPRequestHandler):
    def respond(self) -> None:
        request = {
            "method": self.command,
            "url": self.path,
            "headers": {name.lower(): value for name, value in self.headers.items()},
            "body": self.rfile.read(int(self.headers.get("Content-Length", 0))).decode(errors="replace"),
        }
        with (FOLDER / "requests").open("a") as log:
            log.write(json.dumps(request) + "\n")
        status, body = answer(json.loads((FOLDER / "cloud.json").read_text()), request)
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    do_GET = do_HEAD = do_POST = do_PUT = respond


class Server(ThreadingMixIn, HTTPServer):
    def server_bind(self) -> None:
        # The inherited method also asks DNS for the host's name.
        self.socket.bind(self.server_address)


if __name__ == "__main__":
    host, port = sys.argv[1].split(":")
    server = Server((host, int(port)), Handler)
    if os.fork() == 0:
        os.setsid()
        server.serve_forever()
