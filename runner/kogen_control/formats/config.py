"""The effective configuration (§2.3): the project's, then the machine's, then the defaults."""

import os
from typing import NamedTuple

from kogen_control.common import Failure, Json, kogen_home, read
from kogen_control.formats import schema, yaml


class CheckSpec(NamedTuple):
    name: str
    argv: list[str]
    timeout_ms: int


class Model(NamedTuple):
    model: str
    effort: str

    def __str__(self) -> str:
        return f"{self.model}/{self.effort}"


LUNA = Model("gpt-6-luna", "max")
SOL_LOW = Model("gpt-6.1-sol", "low")
SOL_MEDIUM = Model("gpt-6.1-sol", "medium")
SOL_HIGH = Model("gpt-6.1-sol", "high")
GROK = Model("grok-4.6", "high")
DEFAULT_MODELS = {"builder": LUNA, "context": LUNA, "rung2": SOL_MEDIUM}
ROLES_WITH_FALLBACK = ("builder", "context", "reviewer")
FOREIGN_MODELS = {"chatgpt": "grok-", "grok": "gpt-"}
BUILD_BUDGET_MS = 3_600_000


class Config:
    def __init__(self, checkout: str, provider: str) -> None:
        self.path = f"{checkout}/.kogen/project.yaml"
        self.provider = provider
        project = _load(self.path, "project", schema.PROJECT, provider)
        machine = _load(f"{kogen_home()}/config.yaml", "machine", schema.MACHINE, provider)
        self.exists = bool(project)

        self.checks = _specs(project, "checks")
        self.acceptance_checks = _specs(project, "acceptance_checks")
        self.setup = _specs(project, "setup")
        self.fix = _specs(project, "fix")
        self.setup_outputs: list[str] = project.get("setup_outputs", [])
        self.setup_inputs: list[str] = project.get("setup_inputs", [])
        self.format: list[str] | None = project.get("format")
        self.protected_paths: list[str] = project.get("protected_paths", [])
        self.gate_paths: list[str] = project.get("gate_paths", [])
        self.domains: dict[str, list[str]] = project.get("domains", {})
        self.env: dict[str, str] = project.get("env", {})
        self.sandbox: bool = project.get("sandbox") != "false"
        self.base: str | None = project.get("base")
        self.account: str | None = project.get("account")
        self.acceptance: Json = project.get("acceptance", {})
        self.witness: bool = project.get("shaping", {}).get("proof") == "witness"
        self.witness_rounds = int(project.get("shaping", {}).get("witness_rounds", 2))

        own = project.get("build", {})
        build = _merged(machine.get("build", {}), own)
        self.recipe: str = build.get("recipe", "ladder")
        self.ladder: Json = build.get("ladder", {})
        self.land: str = build.get("land", "green")
        self.budget_ms = _budget_ms(own) or _budget_ms(build) or BUILD_BUDGET_MS
        self.edge_tests: bool = build.get("edge_tests") == "true" or self.recipe.endswith("+edge")
        self.model_fallback: bool = (
            build.get("model_fallback") != "false" and os.environ.get("KOGEN_BENCH_NO_FALLBACK") != "1"
        )
        self.context_bytes = int(own.get("context_bytes", 0))  # only a project opts in (§4.9.6)
        self.plan_max_words = int(build.get("plan_max_words", 500))
        self.tool_result_tokens = int(build.get("tool_result_tokens", 2000))
        self.generation_tokens = int(build.get("model_generation_tokens", 0))
        self.lite: bool = build.get("luna_provider_mode") == "lite"
        self._fallback = build.get("fallback", {})
        self.roles: dict[str, Model] = {}
        for role in schema.ROLES:
            default = GROK if provider == "grok" else DEFAULT_MODELS.get(role, SOL_HIGH)
            self.roles[role] = default._replace(**build.get("roles", {}).get(role, {}))

    def require(self) -> None:
        """Shaping, approval and Builds need the file; reading state does not."""
        if not self.exists:
            raise Failure("environment/project_config_invalid", f"{self.path}\nthe file does not exist")

    def fallback_for(self, role: str) -> Model | None:
        """The model that takes over after two overloads (§4.5)."""
        if self.provider == "grok" or not self.model_fallback or role not in ROLES_WITH_FALLBACK:
            return None
        chosen = self._fallback.get(role, self._fallback) if isinstance(self._fallback, dict) else self._fallback
        if isinstance(chosen, list):  # a request switches once, so only the first entry counts
            chosen = chosen[0] if chosen else "none"
        if chosen in ("none", "false"):
            return None
        if isinstance(chosen, str):
            chosen = {} if chosen == "true" else dict(zip(Model._fields, chosen.split("/"), strict=False))
        return Model(chosen.get("model", SOL_MEDIUM.model), chosen.get("effort", SOL_MEDIUM.effort))


def _load(path: str, owner: str, rule: schema.Rule, provider: str) -> Json:
    data = read(path)
    if data is None:
        return {}
    try:
        value: Json = yaml.load(data)
        issues = list(rule(value, owner)) or _foreign_models(value, provider)
    except yaml.YamlError as error:
        issues = [str(error)]
    if issues:
        raise Failure(f"environment/{owner}_config_invalid", "\n".join([path, *issues]))
    return value


def _foreign_models(config: Json, provider: str) -> list[str]:
    return [
        f'build.roles.{role}.model "{choice["model"]}" does not belong to the selected provider {provider}'
        for role, choice in config.get("build", {}).get("roles", {}).items()
        if choice.get("model", "").startswith(FOREIGN_MODELS[provider])
    ]


def _specs(project: Json, key: str) -> list[CheckSpec]:
    return [CheckSpec(spec["name"], spec["argv"], int(spec["timeout_ms"])) for spec in project.get(key, [])]


def _budget_ms(build: Json) -> int:
    return int(build.get("budget_ms", 0)) or int(build.get("wall_minutes", 0)) * 60_000


def _merged(under: Json, over: Json) -> Json:
    merged = dict(under)
    for key, value in over.items():
        both_maps = isinstance(value, dict) and isinstance(under.get(key), dict)
        merged[key] = _merged(under[key], value) if both_maps else value
    return merged
