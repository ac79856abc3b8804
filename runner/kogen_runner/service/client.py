"""The service's client, for `submit`. Every call may be repeated, and is, for as long as the service is away."""

import http.client
import secrets
import ssl
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import IO, Any, TypeVar

import msgspec

from kogen_fake.validation import InvalidInput
from kogen_runner.results.model import CaseResult
from kogen_runner.results.words import printable
from kogen_runner.service.model import MIB, Run

T = TypeVar("T")
_SILENCE_S = 60


def write_form(form: IO[bytes], parts: dict[str, Callable[[IO[bytes]], object]]) -> str:
    """Each part is a function that writes it. Gives the content type."""
    boundary = secrets.token_hex(24)
    for name, write in parts.items():
        form.write(f'--{boundary}\r\nContent-Disposition: form-data; name="{name}"\r\n\r\n'.encode())
        write(form)
        form.write(b"\r\n")
    form.write(f"--{boundary}--\r\n".encode())
    return f"multipart/form-data; boundary={boundary}"


@dataclass
class Client:
    url: str
    token: str
    patience: float
    """Seconds for which the service may be away."""
    warn: Callable[[str], None]
    _away_since: float | None = None

    def _open(self, path: str, data: Any = None, headers: dict[str, str] | None = None) -> IO[bytes]:
        request = urllib.request.Request(self.url + path, data, headers or {})
        request.add_unredirected_header("Authorization", f"Bearer {self.token}")
        try:
            response: IO[bytes] = urllib.request.urlopen(request, timeout=_SILENCE_S)
        except urllib.error.HTTPError as error:
            if error.code >= 500:
                raise
            try:
                message = str(msgspec.json.decode(error.read())["error"]["message"])
            except (ValueError, LookupError, TypeError):
                message = "is this the service's URL?"
            message = "the service does not accept the token in KOGEN_CI_TOKEN" if error.code == 401 else message
            raise InvalidInput(f"{self.url} answered {error.code}", printable(message)) from None
        return response

    def _patiently(self, call: Callable[[], T]) -> T:
        while True:
            try:
                answer, self._away_since = call(), None
                return answer
            except msgspec.DecodeError:
                raise InvalidInput(self.url, "did not answer as the service does") from None
            except (OSError, http.client.HTTPException) as error:
                self._wait(getattr(error, "reason", error))

    def _wait(self, cause: object) -> None:
        if self._away_since is None:
            self._away_since = time.monotonic()
            self.warn(f"No answer from the service ({cause}); trying again for {self.patience:g} s.")
        if isinstance(cause, ssl.SSLCertVerificationError):
            raise InvalidInput(self.url, f"{cause.verify_message}; SSL_CERT_FILE names a certificate to trust")
        if time.monotonic() - self._away_since > self.patience:
            raise InvalidInput(self.url, f"cannot be reached: {cause}")
        time.sleep(0.5)

    def get(self, path: str, type_: type[T]) -> T:
        return self._patiently(lambda: msgspec.json.decode(self._open(path).read(), type=type_))

    def download(self, path: str) -> bytes:
        return self._patiently(lambda: self._open(path).read())

    def cancel(self, run: str) -> None:
        self._patiently(lambda: self._open(f"/api/runs/{run}/cancel", b"").read())

    def submit(self, form: IO[bytes], content_type: str, key: str) -> Run:
        headers = {"Content-Type": content_type, "Content-Length": str(form.tell()), "Idempotency-Key": key}

        def send() -> Run:
            form.seek(0)
            return msgspec.json.decode(
                self._open("/api/runs", iter(lambda: form.read(MIB), b""), headers).read(), type=Run
            )

        return self._patiently(send)

    def follow(self, run: str) -> Iterator[Run | CaseResult]:
        """Gives each case once, and last of all the ended run."""
        last = "0"
        while True:
            try:
                with self._open(f"/api/runs/{run}/events", headers={"Last-Event-ID": last}) as stream:
                    fields: dict[str, str] = {}
                    for line in stream:
                        if line != b"\n":
                            name, _, value = line.decode(errors="replace").partition(": ")
                            fields[name] = value.removesuffix("\n")
                        elif fields.get("event") == "case":
                            last = fields["id"]
                            yield msgspec.json.decode(fields["data"], type=CaseResult)
                        elif fields.get("event") in ("run", "end"):
                            self._away_since = None
                            yield msgspec.json.decode(fields["data"], type=Run)
                            if fields["event"] == "end":
                                return
                self._wait("the stream ended early")
            except (OSError, http.client.HTTPException) as error:
                self._wait(getattr(error, "reason", error))
