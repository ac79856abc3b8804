import re

from hypothesis import given, settings
from hypothesis import strategies as st

from kogen_control.provider.budget import as_utf8, bounded

seeded = settings(derandomize=True, max_examples=200, deadline=None, database=None)
HANDLE = "f" * 64
texts = st.builds(lambda unit, times: (unit * times).encode(), st.text("aé☃𝄞\n", max_size=7), st.integers(0, 400))


@seeded
@given(texts, st.integers(128, 400), st.just(0) | st.integers(0, 900), st.none() | st.integers(0, 2000))
def test_a_result_fits_its_cap_and_shows_the_ranges_that_it_names(text, tokens, offset, limit):
    shown = bounded(text, HANDLE, tokens, offset, limit)
    assert len(shown) <= tokens * 4
    notice = re.search(r"\n\[truncated/range: (\d+) bytes; shown byte ranges ([^;]+);.*\]\n", shown.decode())
    if notice is None:
        assert shown == text
        return
    ranges = [tuple(map(int, span.split("-"))) for span in notice[2].split(", ")]
    assert int(notice[1]) == len(text)
    assert shown.replace(notice[0].encode(), b"") == b"".join(text[low:high] for low, high in ranges)
    assert ranges[0][0] >= min(offset, len(text))


def test_the_cap_is_four_bytes_a_token():
    assert bounded(b"x" * 512, HANDLE, 128) == b"x" * 512
    assert b"truncated" in bounded(b"x" * 513, HANDLE, 128)


def test_bytes_that_are_not_utf8_become_base64():
    assert as_utf8(b"\xc3") == b"[non-UTF-8 output, base64 encoded]\nww=="
