"""`wiretap.py LOG COMMAND...` runs a command with a relay between it and the fake.

LOG gets a JSON line for each request, with what a parsed body no longer shows: how it was encoded.
"""

import http.client
import json
import os
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any
from urllib.parse import urlsplit

FAKE = urlsplit(os.environ["KOGEN_PROVIDER_URL"])


def unsorted(value: Any, path: str) -> list[str]:
    """The paths of the objects whose keys are out of order."""
    if isinstance(value, list):
        return [found for index, inner in enumerate(value) for found in unsorted(inner, f"{path}[{index}]")]
    if not isinstance(value, dict):
        return []
    own = [] if list(value) == sorted(value) else [path]
    return own + [found for key, inner in value.items() for found in unsorted(inner, f"{path}.{key}")]


def encoding(raw: bytes) -> dict[str, Any]:
    body = json.loads(raw)
    between_strings = re.sub(rb'"[^"\\]*(?:\\.[^"\\]*)*"', b"", raw)
    return {
        "fields": " ".join(body),
        "unsorted": [found for key, inner in body.items() for found in unsorted(inner, key)],
        "white_space": len(re.findall(rb"\s", between_strings)),
    }


class Relay(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        raw = self.body()
        headers = {name.lower(): value for name, value in self.headers.items() if name.lower() != "transfer-encoding"}
        with open(sys.argv[1], "a") as log:
            print(json.dumps({**encoding(raw), "headers": headers}), file=log)
        fake = http.client.HTTPConnection(FAKE.netloc)
        fake.request("POST", FAKE.path, raw, headers)
        reply = fake.getresponse()
        data = reply.read()
        self.send_response_only(reply.status)
        self.send_header("content-type", reply.getheader("content-type", ""))
        self.send_header("content-length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def body(self) -> bytes:
        if "content-length" in self.headers:
            return self.rfile.read(int(self.headers["content-length"]))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size + 2)[:size])
        self.rfile.readline()
        return b"".join(chunks)


if __name__ == "__main__":
    relay = ThreadingTCPServer(("127.0.0.1", 0), Relay)
    relay.daemon_threads = True
    threading.Thread(target=relay.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{relay.server_address[1]}{FAKE.path}"
    sys.exit(subprocess.call(sys.argv[2:], env={**os.environ, "KOGEN_PROVIDER_URL": url}))
