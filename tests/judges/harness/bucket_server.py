"""The part of Cloud Storage's XML API that uploads and downloads need. It runs on a node.

Each folder of `/judge/buckets` is a bucket, and each request is a line of `/judge/bucket.log`.
"""

import os
import sys
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer
from urllib.parse import unquote

BUCKETS = Path("/judge/buckets")


class Handler(BaseHTTPRequestHandler):
    def answer(self) -> tuple[int, bytes]:
        name = unquote(self.path).lstrip("/")
        path, body = BUCKETS / name, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers.get("Authorization") != "Bearer token":
            return 401, b"<Error><Code>AuthenticationRequired</Code><Message>Authentication required.</Message></Error>"
        if self.command == "PUT" and (BUCKETS / name.split("/")[0]).exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(body)
            return 200, b""
        return (200, path.read_bytes()) if path.is_file() else (404, b"")

    def respond(self) -> None:
        status, body = self.answer()
        with open("/judge/bucket.log", "a") as log:
            log.write(f"{self.command} {unquote(self.path)}\n")
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", '"1"')
        self.send_header("Last-Modified", self.date_time_string(0))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    do_GET = do_HEAD = do_PUT = respond


if __name__ == "__main__":
    server = ThreadingTCPServer(("127.0.0.1", int(sys.argv[1])), Handler)
    if os.fork() == 0:
        os.setsid()
        server.serve_forever()
