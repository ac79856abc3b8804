from kogen_fake import limits
from kogen_fake.shell import run_shell


async def test_the_end_of_both_streams_is_kept():
    status, output = await run_shell("yes | head -c 1000000; echo last >&2; exit 3")
    assert (status, output[-7:]) == (3, "y\nlast\n")
    assert len(output) <= 8000


async def test_a_command_that_takes_too_long_is_killed(monkeypatch):
    monkeypatch.setattr(limits, "SIDE_EFFECT_S", 0.05)
    assert (await run_shell("sleep 600"))[0] == 137
