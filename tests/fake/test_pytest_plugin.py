import subprocess
import sys

TESTS = """
import contextlib, urllib.request, pytest

def ask(fake):
    with contextlib.suppress(OSError):
        urllib.request.urlopen(fake.base_url + "/responses", b'{"model": "m"}')

@pytest.mark.parametrize("number", range(4))
@pytest.mark.kogen_fake([{}])
def test_each_has_its_own(kogen_fake, number):
    ask(kogen_fake)
    assert len(kogen_fake.requests()) == 1

def test_swallowed_mismatch(kogen_fake):
    kogen_fake.load([{"id": "wanted", "expect": {"model": "other"}}])
    ask(kogen_fake)

@pytest.mark.kogen_fake(allow_unmatched=True)
def test_allowed_mismatch(kogen_fake):
    ask(kogen_fake)
"""


def pytest_output(folder, tests, *arguments):
    (folder / "test_it.py").write_text(tests)
    command = [sys.executable, "-m", "pytest", "-q", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120).stdout


def test_the_fixture_under_xdist(tmp_path):
    output = pytest_output(tmp_path, TESTS, "-n", "2")
    assert "1 failed, 5 passed in" in output
    assert "FAILED test_it.py::test_swallowed_mismatch" in output
    assert "model  expected 'other'  saw 'm'" in output


def test_a_run_that_does_not_use_it_loads_nothing_more(tmp_path):
    test = """def test_it():
    import sys
    assert [name for name in sys.modules if name.startswith("kogen_fake.")] == ["kogen_fake.pytest_plugin"]
    """
    assert "1 passed" in pytest_output(tmp_path, test)
