"""The headless browser behind the `open` and `xdg-open` stubs: `browser.py STUBS_FOLDER URL`.

It logs the URL and returns at once. A detached child follows the URL and its redirect, on loopback only.
It runs as a script with the standard library alone.
"""

import os
import sys
import time

PATIENCE_S = 20


def follow(url: str) -> None:
    import http.client
    from urllib.parse import urljoin, urlsplit

    deadline = time.monotonic() + PATIENCE_S
    while time.monotonic() < deadline:
        parts = urlsplit(url)
        if parts.scheme != "http" or parts.hostname not in ("127.0.0.1", "localhost", "::1"):
            return
        try:
            connection = http.client.HTTPConnection(parts.netloc, timeout=PATIENCE_S)
            connection.request("GET", f"{parts.path}?{parts.query}")
            response = connection.getresponse()
            response.read()
        except ConnectionRefusedError:  # The callback may not be listening yet.
            time.sleep(0.02)
            continue
        if not (location := response.getheader("location")):
            return
        url = urljoin(url, location)


def main(stubs: str, url: str) -> None:
    with open(os.path.join(stubs, "open.log"), "a") as log:
        print(url, file=log)
    if os.environ.get("KOGEN_CONFORMANCE_BROWSER") == "off" or os.path.exists(os.path.join(stubs, "browser.off")):
        return
    read_end, write_end = os.pipe()
    if os.fork():
        # The caller may kill this process group on return, so wait until the child has left it.
        os.close(write_end)
        os.read(read_end, 1)
        return
    os.setsid()
    for descriptor in (0, 1, 2):
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
    os.close(write_end)
    follow(url)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[-1])
