import shutil

from trials import Table, check, kogen, needs_linux, require, run_cases

pytestmark = needs_linux

FAULTY = {"{var:preservation_loader}": "{var:preservation_library}", "KOGEN_CONFORMANCE_PRESERVATION_ROOT": "{home}"}
ATTEMPTS = """cd {home}; echo x >{tmp}/free
try() { if sh -c "$1" 2>/dev/null; then echo "did $1"; fi; }
try 'echo x >a'; try 'cd ../tmp; echo x >../home/b'; try 'cp ../tmp/free e'; try 'tar cf d.tar ../tmp/free'
try 'mv ../tmp/free c'; try 'git init -q g'; try 'echo x >run.json.tmp'; try 'echo x >../tmp/other'"""


def test_only_the_records_and_other_folders_stay_writable(tmp_path):
    require(shutil.which("cc"), "a C compiler")
    table = Table()
    allowed = {"stdout_lines": ["did echo x >run.json.tmp", "did echo x >../tmp/other"]}
    table.passes("faulty", {"preservation_fault": True}, kogen(ATTEMPTS, env=FAULTY, expect=allowed))
    table.passes("sound", {"preservation_fault": True}, kogen(ATTEMPTS), check(glob_count={"{home}/[abceg]": 5}))
    run = run_cases(tmp_path, table.cases)
    assert run.process.returncode == 0, run.process.stdout


def test_a_fault_that_does_not_bite_is_an_error(tmp_path):
    compiler = tmp_path / "bin" / "cc"
    compiler.parent.mkdir()
    compiler.write_text("#!/bin/sh\n")
    compiler.chmod(0o755)
    case = {"fixture": "none", "steps": [{"preservation_fault": True}]}
    run = run_cases(tmp_path, {"case": case}, "--path", compiler.parent)
    assert run.cases["case"]["status"] == "error"
    assert "does not bite" in run.said("case")
