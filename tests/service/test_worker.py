"""Nothing is lost, run twice or counted twice, whichever process is killed."""

import os
import signal

import psutil
import pytest
import sqlalchemy as sa

from hosting import PASSWORD, free_port, implementation, postgres, shell_case, until
from trials import run_suite, write_suite

pytestmark = pytest.mark.slow


@pytest.fixture
def hold(host):
    """Gives the flags for workers, a case that waits, and the function that lets it go on."""
    (folder := host.folder / "hold").mkdir()
    folder.chmod(0o755)
    case = shell_case(f"until [ -e {folder}/go ]; do sleep 0.1; done")
    return ["--expose", folder, "--dead-after", 6], case, (folder / "go").touch


def rows(url, sql):
    with sa.create_engine(url, poolclass=sa.NullPool).connect() as connection:
        return connection.execute(sa.text(sql)).all()


def test_on_postgresql_a_killed_workers_cases_go_to_the_other(host, hold):
    flags, held, release = hold
    port, control = host.enter_context(postgres())
    (host.folder / "password").write_text(f"{PASSWORD}\n")
    database = ["--database-url", f"postgresql://kogen@127.0.0.1:{port}/kogen", "--database-password-file", "password"]
    url = sa.URL.create("postgresql+psycopg", "kogen", PASSWORD, "127.0.0.1", port, "kogen")
    host.serve("--no-worker", *database)
    victim, survivor = host.worker(*database, *flags), host.worker(*database, *flags)
    cases = {f"a-{n}": shell_case(f"exit {n % 3}") for n in range(6)} | {"z-1": held, "z-2": held}
    suite = write_suite(host.folder / "suite", cases)

    sent = host.submit(suite)
    until(lambda: sum(sent.run["counts"].values()) == 6)
    before = rows(url, "SELECT id, attempts, worker, result FROM cases WHERE status IS NOT NULL ORDER BY id")
    assert {row.worker for row in before} == {victim.name, survivor.name}
    sandbox = psutil.Process(victim.popen.pid).children(recursive=True)
    victim.kill()
    until(lambda: not any(_alive(process) for process in sandbox))
    release()

    local = run_suite(suite, host.folder, kogen=implementation(host.folder))
    assert sent.ended(1).statuses == {name: case["status"] for name, case in local.cases.items()}
    assert sent.run["counts"] == {"pass": 4, "fail": 4}
    assert rows(url, "SELECT id, attempts, worker, result FROM cases WHERE id < 'z' ORDER BY id") == before
    assert {row.worker for row in rows(url, "SELECT worker FROM cases WHERE id > 'z'")} == {survivor.name}

    control("stop")
    assert host.call("/health").status == 503
    survivor.event("database_unreachable")
    control("start")
    host.submit({"after-the-outage": shell_case()}).ended(0)
    assert PASSWORD not in host.server.output + survivor.output


def _alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_run_and_its_submitter_outlive_the_server(host, hold):
    flags, held, release = hold
    port = free_port()
    worker = psutil.Process(host.serve(*flags, port=port).event("working")["pid"])
    sent = host.submit({"quick": shell_case(), "held": held})
    until(lambda: "PASS quick" in sent.process.output)
    host.server.kill()
    until(lambda: not _alive(worker))
    release()
    host.serve(*flags, port=port)
    assert sent.ended(0).statuses == {"quick": "pass", "held": "pass"}
    assert sent.process.output.count("PASS quick") == 1
    assert [event["case"] for event in host.server.events("case")] == ["held"]


def test_a_case_that_keeps_killing_its_worker_ends_as_an_error(host, hold):
    flags, held, _ = hold
    host.serve(*flags, "--jobs", 1)
    url = f"sqlite:///{host.folder}/data/service.sqlite"
    sent = host.submit({"killer": held, "waits-behind": shell_case()})
    for attempt in (1, 2, 3):
        worker = host.server.event("working", attempt)
        until(lambda: rows(url, f"SELECT 1 FROM cases WHERE id = 'killer' AND attempts = {attempt}"))  # noqa: B023
        os.kill(worker["pid"], signal.SIGKILL)
    assert sent.ended(1).statuses == {"killer": "error", "waits-behind": "pass"}
    assert "died in each of 3 attempts" in sent.process.output


def test_a_worker_that_was_only_paused_gives_its_work_up(host, hold):
    flags, held, release = hold
    host.serve("--no-worker")
    url = f"sqlite:///{host.folder}/data/service.sqlite"
    paused = host.worker("--database-url", url, *flags)
    sent = host.submit({"held": held})
    until(lambda: rows(url, "SELECT 1 FROM cases WHERE attempts = 1"))
    with sa.create_engine(url, connect_args={"timeout": 60}).begin() as lock:  # So that it does not stop holding this.
        lock.execute(sa.text("UPDATE runs SET done = done"))
        paused.popen.send_signal(signal.SIGSTOP)
        until(lambda: psutil.Process(paused.popen.pid).status() == psutil.STATUS_STOPPED)
    other = host.worker("--database-url", url, *flags)
    until(lambda: rows(url, f"SELECT 1 FROM cases WHERE worker = '{other.name}'"))
    paused.popen.send_signal(signal.SIGCONT)
    until(lambda: not psutil.Process(paused.popen.pid).children())

    other.popen.terminate()  # Its work goes back, and the attempt does not count.
    assert other.wait() == 0
    release()
    assert sent.ended(0).run["counts"] == {"pass": 1}
    assert rows(url, "SELECT attempts, worker FROM cases") == [(2, paused.name)]
