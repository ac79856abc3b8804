"""The `kogen-fake` command. What is slow to import is imported after the flags are read."""

import gc
import json
import math
import os
import re
from pathlib import Path
from typing import Any

import click

from kogen_fake import limits

TOKEN_VARIABLE = "KOGEN_FAKE_TOKEN"
_FOLDER = click.Path(file_okay=False, path_type=Path)


class _BadCall(click.ClickException):
    exit_code = 2


def _pairs(_context: click.Context, _option: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    for pair in given:
        if not all(pair.partition("=")):
            raise click.BadParameter(f"{pair!r} is not NAME=VALUE")
    return dict(pair.split("=", 1) for pair in given)


def _finite(_context: click.Context, _option: click.Parameter, value: float) -> float:
    if not math.isfinite(value):
        raise click.BadParameter(f"{value} is not a finite number")
    return value


def _http_url(_context: click.Context, _option: click.Parameter, value: str | None) -> str | None:
    if value is not None and not re.fullmatch(r"https?://[^\s/?#]+[^\s?#]*", value):
        raise click.BadParameter(f"{value!r} is not an http:// or https:// URL without a query")
    return value


def _setting(text: str, default: Any) -> Any:
    """JSON, except that a setting which is a string, such as `subject=1234`, needs no quotes."""
    try:
        return text if isinstance(default, str) else json.loads(text)
    except ValueError:
        return text


@click.group("kogen-fake", invoke_without_command=True, context_settings={"show_default": True})
@click.option("--script", type=click.Path(path_type=Path), help="Steps, as JSON or JSON Lines. Reloaded on change.")
@click.option("--host", default="127.0.0.1", help=f"Off loopback, /_fake needs ${TOKEN_VARIABLE} or a printed token.")
@click.option("--port", type=click.IntRange(0, 65535), default=8765, help="0 picks a free one.")
@click.option("--time-scale", type=click.FloatRange(0), default=1.0, callback=_finite, help="Multiplies every delay.")
@click.option(
    "--stream", type=click.Choice(["full", "minimal"]), default="full", help="minimal is Kogen's published one."
)
@click.option("--require-token", is_flag=True, help="/responses demands a live token that the fake issued.")
@click.option("--set", "settings", multiple=True, callback=_pairs, metavar="NAME=VALUE", help="A setting. Repeatable.")
@click.option(
    "--role", "roles", multiple=True, callback=_pairs, metavar="NAME=MARKER", help="In place of Kogen's roles."
)
@click.option("--public-url", callback=_http_url, help="Where clients reach the fake; fixes the /oidc issuer.")
@click.option("--tls", is_flag=True, help="Serve HTTPS.")
@click.option("--proxy", is_flag=True, help="Answer CONNECT for the providers' own host names.")
@click.option("--certs", "certs_folder", type=_FOLDER, default="certs", help="The certificates for --tls and --proxy.")
@click.option("--allow-side-effects", is_flag=True, help="Let scripts sent over HTTP run shell commands.")
@click.option(
    "--journal-mib", type=click.IntRange(1), default=limits.JOURNAL_BYTES // limits.MIB, help="For a session."
)
@click.option("--max-sessions", type=click.IntRange(0), default=limits.SESSIONS, help="Named sessions at one time.")
@click.option(
    "--session-idle",
    type=click.FloatRange(0, min_open=True),
    default=limits.SESSION_IDLE_S,
    callback=_finite,
    help="Seconds after which an unused session expires.",
)
@click.option("--log-format", type=click.Choice(["text", "json"]), default="text", help="One line a request.")
@click.version_option(package_name="kogen-conformance")
@click.pass_context
def command(context: click.Context, /, **options: Any) -> None:
    """Serve a scripted fake of the Responses API and its OAuth servers."""
    if context.invoked_subcommand is not None:
        return
    from kogen_fake.validation import InvalidInput

    try:
        _serve(options)
    except InvalidInput as error:
        raise _BadCall(str(error)) from None
    except OSError as error:
        raise click.ClickException(f"cannot listen on {options['host']}:{options['port']}: {error.strerror}") from None
    finally:
        gc.enable()


def _serve(options: dict[str, Any]) -> None:
    gc.disable()  # imports make no garbage; `serve` turns it on again
    import asyncio

    from kogen_fake.http.server import Server
    from kogen_fake.log import Log
    from kogen_fake.session import Session
    from kogen_fake.shell import run_shell
    from kogen_fake.standalone import serve

    session = Session(
        time_scale=options["time_scale"],
        stream=options["stream"],
        role_markers=options["roles"] or None,
        side_effects=run_shell,
        journal_bytes=options["journal_mib"] * limits.MIB,
    )
    settings = {
        name: _setting(text, getattr(session.settings, name, None)) for name, text in options["settings"].items()
    }
    session.configure({"require_token": options["require_token"], **settings})
    certificates = None
    if options["tls"] or options["proxy"]:
        from kogen_fake.certificates import load_certificates

        certificates = load_certificates(options["certs_folder"])
    log, token = Log(options["log_format"]), os.environ.get(TOKEN_VARIABLE) or None
    passed_on = ("host", "port", "tls", "proxy", "public_url", "allow_side_effects", "max_sessions")
    server = Server(
        session,
        certificates=certificates,
        token=token,
        log=log,
        session_idle_s=options["session_idle"],
        **{name: options[name] for name in passed_on},
    )
    try:
        asyncio.run(serve(server, log, options["script"], show_token=server.token != token))
    finally:
        log.close()


@command.command()
@click.option("--dir", "folder", type=_FOLDER, default="certs", help="Where to write.")
@click.option("--name", "names", multiple=True, help="A further host name or address, such as a compose service.")
@click.option("--force", is_flag=True, help="Replace the certificates that are there.")
def certs(folder: Path, names: tuple[str, ...], force: bool) -> None:
    """Write a local CA and a server certificate. No trust store is touched."""
    from kogen_fake.certificates import CA_FILE, CERTIFICATE_FILE, KEY_FILE, write_certificates
    from kogen_fake.validation import InvalidInput

    if not force and any((folder / name).exists() for name in (CA_FILE, CERTIFICATE_FILE, KEY_FILE)):
        raise _BadCall(f"{folder} already has certificates, which clients may trust; --force replaces them")
    try:
        write_certificates(folder, names)
    except InvalidInput as error:
        raise _BadCall(str(error)) from None
    except OSError as error:
        raise click.ClickException(f"cannot write to {folder}: {error.strerror}") from None
    click.echo(f"Wrote {CA_FILE}, {CERTIFICATE_FILE} and {KEY_FILE} to {folder}.")
    click.echo(f"Point a client at {(folder / CA_FILE).resolve()} with SSL_CERT_FILE or NODE_EXTRA_CA_CERTS.")


def main() -> None:
    command()
