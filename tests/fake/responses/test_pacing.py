from hypothesis import given, settings
from hypothesis import strategies as st

from kogen_fake import parse_script
from kogen_fake.responses.pacing import schedule


def pieces(frames, time_scale=1, **keys):
    return list(schedule(parse_script([keys])[0], frames, time_scale))


def test_only_the_gap_between_frames_is_scaled():
    assert pieces([b"ab", b"cd"], 0.5, chunk_gap_ms=1000, split_at=[3], split_gap_ms=4) == [
        (0, b"ab"),
        (0.5, b"c"),
        (0.004, b"d"),
    ]


def test_splits_inside_characters_and_line_endings():
    split = pieces(["a€\r\nb".encode()], split_at=["utf8", "crlf"])
    assert [piece for _, piece in split] == [b"a\xe2", b"\x82", b"\xac\r", b"\nb"]


def test_the_seed_decides_the_fragments():
    first, again, other = (pieces([bytes(200)], fragments={"seed": seed}) for seed in (1, 1, 2))
    assert first == again != other


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.binary(max_size=20), max_size=4), st.lists(st.integers(1, 60), max_size=4), st.integers(1, 30))
def test_pieces_add_up_and_end_where_asked(frames, offsets, max_bytes):
    split = [piece for _, piece in pieces(frames, split_at=offsets, fragments={"max_bytes": max_bytes})]
    assert b"".join(split) == b"".join(frames)
    assert all(0 < len(piece) <= max_bytes for piece in split)
    ends = {len(b"".join(split[:count])) for count in range(len(split) + 1)}
    assert {offset for offset in offsets if offset <= max(ends)} <= ends
