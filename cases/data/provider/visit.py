"""`visit.py URL` follows a sign-in link on loopback and prints the text of the page that it ends on."""

import html
import http.client
import sys
import time
from urllib.parse import urlsplit

PATIENCE_S = 20

if __name__ == "__main__":
    url, deadline = sys.argv[1], time.monotonic() + PATIENCE_S
    while url:
        parts = urlsplit(url)
        if parts.hostname != "127.0.0.1":
            sys.exit(f"{url} is not on loopback")
        connection = http.client.HTTPConnection(parts.netloc, timeout=PATIENCE_S)
        try:
            connection.request("GET", f"{parts.path}?{parts.query}")
        except ConnectionRefusedError:  # The callback may not be listening yet.
            if time.monotonic() > deadline:
                raise
            time.sleep(0.02)
            continue
        page = connection.getresponse()
        url = page.getheader("location", "")
    print(*html.unescape(page.read().decode()).split())
