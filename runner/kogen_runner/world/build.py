"""Furnishes an instance's world, and clears up after it."""

import contextlib
import os
import tempfile
from collections.abc import AsyncIterator
from functools import cache
from pathlib import Path
from typing import Any

import kogen_fake
from kogen_runner.kogen import seams, yaml
from kogen_runner.suite.case import ArgvLog, Case
from kogen_runner.suite.folder import read_json
from kogen_runner.suite.manifest import Manifest
from kogen_runner.values import joined
from kogen_runner.world import network, repositories, stubs
from kogen_runner.world.folders import write_file
from kogen_runner.world.git import IDENTITY, global_config
from kogen_runner.world.placeholders import expand
from kogen_runner.world.world import World, with_env

SIDE_EFFECT_TIMEOUT_S = 120
_PROJECT_FILE = ".kogen/project.yaml"


@contextlib.asynccontextmanager
async def furnished(world: World, again: bool = False) -> AsyncIterator[None]:
    """When this ends, nothing of the instance is alive. `again` opens a kept world, for a person to work in."""
    case, manifest = world.case, world.suite.manifest
    time_scale = case.time_scale or world.settings.time_scale
    async with contextlib.AsyncExitStack() as stack:
        if not again:
            for name in ("home", "tmp", "stubs", "nowhere"):
                world.folders[name].mkdir()
            write_file(world.root / "gitconfig", global_config(case.git_identity).encode())
            stubs.write_stubs(world.folders["stubs"], case.stub_mise)
            if world.lacks_mix:
                stubs.write_missing_mix(world.folders["stubs"])
            if case.argv_log:
                _log_arguments(world, ArgvLog() if case.argv_log is True else case.argv_log, stack)

        env = _plain_environment(world)
        world.git.env = env | IDENTITY | {"PATH": world.settings.path}
        if has_fake(case, manifest):
            env |= await _start_fake(world, time_scale, stack, inspection=again)
        else:
            world.fake_url = f"http://127.0.0.1:{stack.enter_context(network.dead_port()).getsockname()[1]}"
        stack.push_async_callback(world.custody.end_all)
        if manifest.is_kogen:
            env |= seams.environment(case, world.fake_url, world.auth_path, time_scale)
            if case.auth == "injected":
                seams.write_auth(world.auth_path, case.auth_expired)
        env = with_env(env, await expand(world, manifest.env)) | world.settings.env
        world.env = with_env(env, await expand(world, case.env))

        if world.fixture != "none" and not again:
            blueprint = repositories.Blueprint(
                world.fixture, await _fixture_files(world), case.topology, case.base_branch, case.object_format
            )
            await repositories.create(blueprint, world.root, world.git)
        if world.session:
            world.session.configure(await expand(world, case.fake_config))
            world.session.load(kogen_fake.parse_script(await expand(world, case.script)))
        yield


def has_fake(case: Case, manifest: Manifest) -> bool:
    return (case.profile in seams.FAKE_PROFILES or not manifest.is_kogen) if case.fake is None else case.fake


@cache
def _lies_in_repository(folder: Path) -> bool:
    return any((parent / ".git").exists() for parent in (folder, *folder.parents))


def _plain_environment(world: World) -> dict[str, str]:
    settings = world.settings
    env = {
        "HOME": str(world.folders["home"]),
        "TMPDIR": str(world.folders["tmp"]),
        "PATH": f"{world.folders['stubs']}{os.pathsep}{settings.path}",
        "LANG": settings.lang,
        "TZ": "UTC",
        "USER": settings.user,
        "LOGNAME": settings.user,
        "SHELL": "/bin/sh",
        "GIT_CONFIG_GLOBAL": str(world.root / "gitconfig"),
        "GIT_CONFIG_NOSYSTEM": "1",
    }
    if _lies_in_repository(world.root.parent):
        env["GIT_CEILING_DIRECTORIES"] = str(world.root.parent)  # Or `nowhere` would be in a repository.
    return env


def _log_arguments(world: World, log: ArgvLog, stack: contextlib.AsyncExitStack) -> None:
    path: Path | None = None
    if log.target == "TMP":  # The one place that every sandbox leaves writable.
        descriptor, name = tempfile.mkstemp(dir="/tmp", prefix="kogen-argv-")
        os.close(descriptor)
        stack.callback((path := Path(name)).unlink, missing_ok=True)
    elif log.target == "stubs":
        write_file(path := world.path("argv.log", "stubs"), b"")
    else:
        write_file(world.path("argv.log", "tmp"), b"")
    world.argv_log = str(path or log.path)
    stubs.write_argv_loggers(world.folders["stubs"], world.settings.path, path)


async def _start_fake(
    world: World, time_scale: float, stack: contextlib.AsyncExitStack, inspection: bool = False
) -> dict[str, str]:
    """Gives the variables that lead to it as a proxy, for a case that asks for that."""

    async def side_effect(script: str) -> tuple[int, str]:
        process = world.start_shell(script, world.root, merge=True)
        process.side_effect = True
        world.commands.append(process)
        await process.finish(SIDE_EFFECT_TIMEOUT_S)
        return process.exit or 0, process.stdout[-8000:].decode(errors="replace") + (process.cut_short or "")

    world.session = kogen_fake.Session(
        time_scale=time_scale,
        stream="minimal",
        role_markers=world.suite.manifest.role_markers,
        side_effects=side_effect,
        on_change=world.changed,
    )
    proxy = world.case.fake_proxy
    server = await stack.enter_async_context(kogen_fake.Server(world.session, inspection=inspection, proxy=proxy))
    world.fake_url = server.url
    if not proxy:
        return {}
    write_file(authority := world.root / "ca.pem", server.ca_pem)
    trust = dict.fromkeys(("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"), str(authority))
    return trust | dict.fromkeys(("HTTPS_PROXY", "https_proxy"), server.url)


@cache
def _read_fixture(folder: Path) -> dict[str, tuple[bytes, int]]:
    files = repositories.read_tree(folder, folder)
    return {name: (data, 0o755 if mode & 0o100 else 0o644) for name, data, mode in files}


@cache
def _read_project(path: Path) -> Any:
    return read_json(path)


async def _fixture_files(world: World) -> repositories.Files:
    case, suite = world.case, world.suite
    files = dict(_read_fixture(suite.fixture(world.fixture)))
    texts = {name: joined(text) for name, text in case.fixture_files.items()}
    if case.project_yaml is not None:
        texts.setdefault(_PROJECT_FILE, joined(case.project_yaml))
    elif (project := _project(world, has_its_own=_PROJECT_FILE in files)) is not None:
        files[_PROJECT_FILE] = yaml.dump(await expand(world, project)).encode(), 0o644
    for name, text in (await expand(world, texts)).items():
        files[name] = text.encode(), 0o644
    for name in case.fixture_remove:
        files = {path: file for path, file in files.items() if not Path(path).is_relative_to(name)}
    return tuple((name, data, mode) for name, (data, mode) in sorted(files.items()))


def _project(world: World, has_its_own: bool) -> Any:
    """The fixture's `<name>.project.json` with the case's changes. Changes to a fixture without one apply to kt's."""
    changes, base = world.case.project, world.suite.find_fixture(f"{world.fixture}.project.json")
    if changes is None:
        return None if has_its_own or not base else _read_project(base)
    return yaml.merged(_read_project(base or world.suite.fixture("kt.project.json")), changes)
