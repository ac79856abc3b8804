"""The environment of a child (§5.2)."""

import os
from collections.abc import Mapping

from kogen_control.common import parse_object
from kogen_control.custody import process

PROXIES = ("http_proxy", "https_proxy", "all_proxy", "no_proxy")
ALLOWED = {"PATH", "HOME", "LANG", "LC_ALL", "TERM", "USER", "SHELL", *PROXIES, *map(str.upper, PROXIES)}
PER_RUN = ("TMPDIR", "MISE_STATE_DIR", "MISE_CACHE_DIR", "MISE_TRUSTED_CONFIG_PATHS")
MISE_TIMEOUT_S = 30


def base_env(homes: tuple[str, ...] = ()) -> dict[str, str]:
    return {
        name: os.environ[name]
        for name in os.environ
        if name in ALLOWED or name in homes or name.startswith(("GIT_", "MISE_"))
    }


def which(program: str, env: Mapping[str, str]) -> str | None:
    paths = (os.path.join(folder, program) for folder in os.get_exec_path(env))
    return next((path for path in paths if os.path.isfile(path) and os.access(path, os.X_OK)), None)


def child_env(
    checkout: str, folder: str, run_dir: str, homes: tuple[str, ...], project_env: Mapping[str, str]
) -> dict[str, str]:
    env = base_env(homes)
    own = {"TMPDIR": f"{run_dir}/tmp"}
    os.makedirs(own["TMPDIR"], exist_ok=True)
    if mise := which("mise", env):
        trusted = [env.get("MISE_TRUSTED_CONFIG_PATHS"), checkout, folder]
        own["MISE_STATE_DIR"] = f"{run_dir}/mise-state"
        own["MISE_CACHE_DIR"] = f"{run_dir}/mise-cache"
        own["MISE_TRUSTED_CONFIG_PATHS"] = ":".join(dict.fromkeys(filter(None, trusted)))
        argv = [mise, "env", "-C", folder, "--json", "--quiet"]
        _, out, _ = process.capture(argv, folder, env | own, timeout_s=MISE_TIMEOUT_S)
        env |= {name: str(value) for name, value in (parse_object(out) or {}).items()}
        path = [os.path.dirname(mise), *env.get("PATH", "").split(":")]
        env["PATH"] = ":".join(dict.fromkeys(filter(None, path)))
    return {**env, **own, **project_env}


def lasting(env: Mapping[str, str]) -> dict[str, str]:
    """The part of an environment that goes into a cache key (§2.9)."""
    return {name: value for name, value in env.items() if name not in PER_RUN}
