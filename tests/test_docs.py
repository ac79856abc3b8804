"""The manual's links lead somewhere, its flags exist, and its examples run."""

import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import click
import pytest

from kogen_runner.cli import main
from trials import COMMAND, ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text(encoding="utf-8"))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [page.name for page in PAGES[2:] if f"(docs/{page.name})" not in readme] == []


def test_every_flag_in_a_command_exists():
    text = "".join(block for page in PAGES for block in blocks(page, "sh")).replace("\\\n", " ")
    calls = re.findall(r"(?m)\bkogen-conformance ([a-z]+) ([^|&;\n]*)", text)
    assert len(calls) > 20
    for name, rest in calls:
        known = {flag for option in main.get_command(click.Context(main), name).params for flag in option.opts}
        assert {word.partition("=")[0] for word in shlex.split(rest, comments=True) if word[0] == "-"} <= known, rest


@pytest.mark.slow
@pytest.mark.parametrize("name", ["implementers.md", "running.md", "writing-cases.md", "diff.md"])
def test_the_commands_run(tmp_path, name):
    """With the control as `./kogen`, and for speed a suite of two bundled cases and the manual's own."""
    suite, (case, mutant) = tmp_path / "suite", map(json.loads, blocks(ROOT / "docs/writing-cases.md", "json"))
    for part in ("_templates", "variants"):
        shutil.copytree(ROOT / "cases" / part, suite / part)
    for folder, documents in (("build", {case["id"]: case}), ("mutants", {"build": [mutant]})):
        (suite / folder).mkdir()
        for stem, document in documents.items():
            (suite / folder / f"{stem}.json").write_text(json.dumps(document))
    for stem in ("build-lands-one-commit", "build-excuses-old-findings"):
        shutil.copy(ROOT / f"cases/build/{stem}.json", suite / "build")
    (tmp_path / "kogen").symlink_to(Path(COMMAND).with_name("kogen-control"))
    shim = f"""command_of_the_manual() {{
      if [ "$1" = summary ]; then {shlex.quote(COMMAND)} "$@"; else {shlex.quote(COMMAND)} "$@" --suite suite; fi
    }}\n"""
    script = "".join(blocks(ROOT / "docs" / name, "sh")).replace("kogen-conformance ", "command_of_the_manual ")
    env = os.environ | {"XDG_CACHE_HOME": str(tmp_path), "PATH": f"{Path(COMMAND).parent}:{os.environ['PATH']}"}
    done = subprocess.run(["sh", "-exc", shim + script], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    assert done.stdout
