"""`provider list`, `login`, `logout` and `use` (§1.7.6)."""

import os

from kogen_control.cli.grammar import PROVIDERS, Command
from kogen_control.common import Failure, say
from kogen_control.formats import accounts
from kogen_control.provider import credentials

LABEL = "default"


def provider_command(command: Command) -> int:
    if command.path == "provider list":
        say(*account_lines())
    elif command.path == "provider use":
        use(command.arguments[0], command.options["--as"], command.options.get("--project"))
    elif command.path == "provider login":
        login(command.arguments[0])
    else:
        logout(command.arguments[0])
    return 0


def account_lines() -> list[str]:
    choices, profiles = accounts.load(), credentials.profiles()
    selected = accounts.provider_for(choices, None)
    lines = []
    for provider in PROVIDERS:
        default = choices.get(provider, {}).get("default", LABEL)
        for label, profile in sorted(profiles.get(provider, {}).items()):
            parts = [
                f"{provider}:{label}",
                "(default)" if (provider, label) == (selected, default) else None,
                "signed in" if profile.get("signed_in") else "signed out",
                profile.get("email"),
                f"expires={profile['expires_at']}" if profile.get("expires_at") else None,
            ]
            lines.append(" ".join(filter(None, parts)))
    return lines or [f"{provider}: not signed in" for provider in PROVIDERS]


def use(provider: str, label: str, project: str | None) -> None:
    if project is not None and not os.path.isdir(project):
        raise Failure("environment/project_unavailable", os.path.abspath(project))
    choices = accounts.load()
    accounts.check_label(provider, label)
    if not credentials.get(provider, label) and not credentials.profile(provider, label).get("signed_in"):
        raise Failure("provider/login", credentials.NO_LOGIN.format(label=label))
    path = None if project is None else os.path.realpath(project)
    accounts.choose(choices, provider, label, path)
    say(f"{provider}:{label} is " + (f"the account for {path}" if path else "the default account"))


def login(provider: str) -> None:
    from kogen_control.provider import chatgpt, grok

    email = grok.login(LABEL) if provider == "grok" else chatgpt.login(LABEL)
    say(f"{provider}:{LABEL} signed in" + (f" ({email})" if email else ""))


def logout(provider: str) -> None:
    if provider == "grok":
        credentials.forget("grok", LABEL)
        say(f"grok:{LABEL} signed out locally")
        return
    from kogen_control.provider import chatgpt

    revoked = chatgpt.revoke(LABEL)
    credentials.forget("chatgpt", LABEL, remote_revoked=revoked)
    if revoked:
        say(f"chatgpt:{LABEL} signed out")
    else:
        say(
            f"chatgpt:{LABEL} signed out locally; remote revocation was not confirmed. "
            "You can disconnect Kogen in ChatGPT Settings if needed."
        )
