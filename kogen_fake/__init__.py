"""A scripted fake of the Responses API and its OAuth servers.

Names are imported on first use, so that a program that only reads scripts never loads aiohttp or cryptography.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kogen_fake.certificates import load_certificates as load_certificates
    from kogen_fake.embedded import Fake as Fake
    from kogen_fake.http.router import Router as Router
    from kogen_fake.http.server import Server as Server
    from kogen_fake.monitor import Monitor as Monitor
    from kogen_fake.oauth.tokens import injected_token as injected_token
    from kogen_fake.registry import Registry as Registry
    from kogen_fake.responses.request import input_items as input_items
    from kogen_fake.responses.request import item_texts as item_texts
    from kogen_fake.responses.request import system_prompt as system_prompt
    from kogen_fake.script.steps import Step as Step
    from kogen_fake.script.steps import parse_script as parse_script
    from kogen_fake.session import Session as Session
    from kogen_fake.settings import Settings as Settings
    from kogen_fake.validation import InvalidInput as InvalidInput

_HOMES = {
    "Fake": "embedded",
    "InvalidInput": "validation",
    "Monitor": "monitor",
    "Registry": "registry",
    "Router": "http.router",
    "Server": "http.server",
    "Session": "session",
    "Settings": "settings",
    "Step": "script.steps",
    "injected_token": "oauth.tokens",
    "input_items": "responses.request",
    "item_texts": "responses.request",
    "load_certificates": "certificates",
    "parse_script": "script.steps",
    "system_prompt": "responses.request",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    return value
