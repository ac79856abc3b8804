import socket

import pytest

from kogen_control.common import Failure
from kogen_control.provider.http import auth_call


def test_a_server_that_no_seam_names_is_never_contacted(monkeypatch):
    for name in ("http_proxy", "all_proxy", "kogen_provider_url", "kogen_auth_url"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        with pytest.raises(Failure, match="only to a fake"):
            auth_call(f"http://127.0.0.1:{server.getsockname()[1]}/jwks")
        with pytest.raises(BlockingIOError):
            server.accept()
