"""Forms that the published format allows, and that our own files do not use."""

import json

from trials import Table, check, cli, write


def test_a_null_in_results_or_expectations_is_as_a_key_left_out(tmp_path):
    lines = [{"kind": "meta", "profiles": None}, {"id": "a", "profile": "cli", "title": None, "status": "fail"}]
    (results := tmp_path / "results.jsonl").write_text("\n".join(map(json.dumps, lines)))
    (known := tmp_path / "known.json").write_text(json.dumps({"note": "", "cases": {"a": {"class": None}}}))
    done = cli("summary", results, "--expectations", known)
    assert (done.returncode, done.stderr) == (1, "")
    assert "unclassified" in done.stdout


table = Table()
table.pair(
    "mode-as-a-number",
    [write("f", "", mode=750)],
    check(files={"f": {"mode": "0750"}}),
    check(files={"f": {"mode": 755}}),
)
table.passes("mode-zero", write("f", "", mode="000"), check(files={"f": {"mode": "000"}}))
table.errs("mode-in-decimal", "the mode 493 is not octal", write("f", "", mode=493))
table.errs("checked-mode-in-decimal", "the mode 493 is not octal", check(files={"lib": {"mode": 493}}))
table.passes("remove-what-is-missing-outside", {"remove": "{case}/../no-such-file"})
table.passes("rung-as-a-number", {"synthetic_run": {"rung": 2}}, check(events={"last": {"rung": 2}}))
table.fails(
    "git-mode-as-a-number",
    "runs of greet",
    check(v13={"kind": "recovery", "files": {"a": {"text": "", "mode": 120000}}}),
)
test_forms = table.test()
