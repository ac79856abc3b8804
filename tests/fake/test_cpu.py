import re
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from kogen_fake import limits
from kogen_fake.cpu import OutOfTime, within


def test_a_regex_is_interrupted():
    with pytest.raises(OutOfTime):
        within(0.02, re.fullmatch, "(a+)+b", "a" * 80)


def test_a_lost_interruption_is_repeated():
    def work():
        with suppress(OutOfTime):
            re.fullmatch("(a+)+b", "a" * 80)
        re.fullmatch("(a+)+b", "a" * 80)

    with pytest.raises(OutOfTime):
        within(0.02, work)


def test_waiting_is_free_and_no_timer_is_left():
    within(0.5, time.sleep, 0.6)
    assert signal.getitimer(signal.ITIMER_PROF) == (0, 0)


def test_another_thread_runs_without_it():
    with ThreadPoolExecutor() as pool:
        assert pool.submit(within, 1, signal.getitimer, signal.ITIMER_PROF).result() == (0, 0)


async def test_a_script_that_is_slow_to_read_is_refused(serve, monkeypatch):
    monkeypatch.setattr(limits, "SCRIPT_CPU_S", 0.02)
    fake = await serve([{"id": "kept"}])
    script = [{"expect": {"body": {"input": f"~(?i)[\x00-\uffff]{number}"}}} for number in range(2000)]
    for path, body in [("/_fake/script", script), ("/_fake/sessions", {"script": script})]:
        reply = await fake.post(path, json=body)
        assert (reply.status, "CPU time" in reply.json["error"]["message"]) == (400, True)
    assert fake.session.remaining() == ["kept"]
