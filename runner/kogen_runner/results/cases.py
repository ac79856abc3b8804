"""Puts the results of a case's instances together."""

from msgspec.structs import replace

from kogen_runner.results import words
from kogen_runner.results.model import CaseResult, Counts, Failure, InstanceResult, Status
from kogen_runner.suite.manifest import Manifest
from kogen_runner.suite.selection import CaseFile


def not_run(file: CaseFile, status: Status, reason: str | None) -> CaseResult:
    header = file.header
    return CaseResult(
        id=header.id,
        profile=header.profile,
        title=header.title,
        spec=header.spec,
        file=file.file,
        scope=header.scope,
        needs=header.needs,
        status=status,
        reason=reason,
    )


def case_result(file: CaseFile, instances: list[InstanceResult], manifest: Manifest) -> CaseResult:
    statuses = [instance.status for instance in instances]
    gravest_first: list[Status] = ["fail", "error", "pass", "skip"]
    status = min(statuses, key=gravest_first.index)
    result = not_run(file, status, instances[0].reason if status == "skip" else None)
    result.instances = Counts(len(statuses), statuses.count("pass"), statuses.count("skip"), statuses.count("error"))
    result.duration_ms = sum(instance.duration_ms for instance in instances)
    result.workdirs = [instance.workdir for instance in instances if instance.workdir]
    result.entries = [entry for instance in instances for entry in instance.entries]
    result.details = [replace(i, entries=[], conduct=None) for i in instances if i.status in ("fail", "error")]
    result.failures = [_failure(instance) for instance in result.details]
    if any(instance.no_request for instance in result.details):
        cause = "KOGEN_PROVIDER_URL is probably not honoured" if manifest.is_kogen else "it is probably not being used"
        result.hints.append(f"the fake got no request at all; if the case got that far, {cause}")
    unmatched = (" ".join(words.unmatched(one)) for instance in result.details for one in instance.unmatched)
    result.hints += list(dict.fromkeys(unmatched))[:5]
    return result


def _failure(instance: InstanceResult) -> Failure:
    place = f"step {instance.step} ({instance.kind}): " if instance.step else "final: " if instance.kind else ""
    if instance.status == "error":
        return Failure(instance.instance, harness_error=f"{place}{instance.error}")
    return Failure(instance.instance, [place + words.sentence(finding) for finding in instance.findings])
