"""RSA signing keys: made on first need, once a process, and shared by its sessions."""

import threading
from typing import Any

from cryptography.hazmat.primitives.asymmetric import rsa
from jwt.algorithms import RSAAlgorithm

_POOL_SIZE = 8  # rotation goes round this many keys, each generation under a key id of its own
_keys: dict[int, rsa.RSAPrivateKey] = {}
_lock = threading.Lock()


def private_key(generation: int) -> rsa.RSAPrivateKey:
    """Slow the first time: unless `is_prepared`, call `jwks` off the event loop before."""
    slot = generation % _POOL_SIZE
    if slot not in _keys:
        with _lock:
            if slot not in _keys:
                _keys[slot] = rsa.generate_private_key(public_exponent=65537, key_size=2048)
    return _keys[slot]


def published_generations(generation: int) -> range:
    """The current key, and the one before it, whose tokens may still be live."""
    return range(generation, max(generation - 2, -1), -1)


def is_prepared(generation: int) -> bool:
    return all(each % _POOL_SIZE in _keys for each in published_generations(generation))


def key_id(generation: int) -> str:
    return f"kogen-fake-{generation}"


def jwks(generation: int) -> dict[str, Any]:
    keys = []
    for each in published_generations(generation):
        jwk = RSAAlgorithm.to_jwk(private_key(each).public_key(), as_dict=True)
        keys.append({"kty": "RSA", "use": "sig", "alg": "RS256", "kid": key_id(each), "n": jwk["n"], "e": jwk["e"]})
    return {"keys": keys}
