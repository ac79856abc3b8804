"""Assertions that know a whole clause of the Kogen spec: the `v13` kinds, and the v1.1 cache key."""

from kogen_runner.checks.inspection import Inspection
from kogen_runner.kogen.oracles.audit import Audit
from kogen_runner.kogen.oracles.cache_keys import OfSlug, check_prompt_cache_keys
from kogen_runner.kogen.oracles.prefix import Prefix
from kogen_runner.kogen.oracles.recovery import Recovery
from kogen_runner.kogen.oracles.shape import Shape

__all__ = ["OfSlug", "Oracle", "check_oracle", "check_prompt_cache_keys"]

Oracle = Audit | Prefix | Recovery | Shape


async def check_oracle(oracle: Oracle, seen: Inspection) -> None:
    await oracle.check(seen.world, seen.findings)
