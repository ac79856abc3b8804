import io
import os
import tarfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kogen_fake.validation import InvalidInput
from kogen_runner.service.archive import pack, unpack


def archive(*members):
    """Each member is a name and its bytes, or a name, a type and a link."""
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w:gz") as tar:
        for name, *rest in members:
            member, content = tarfile.TarInfo(name), rest[0] if len(rest) == 1 else b""
            member.size = len(content)
            member.type, member.linkname = rest if len(rest) == 2 else (tarfile.REGTYPE, "")
            tar.addfile(member, io.BytesIO(content))
    return io.BytesIO(data.getvalue())


def packed(source, **options):
    pack(source, data := io.BytesIO(), **options)
    return data.getvalue()


def test_a_folder_comes_back_with_its_modes_and_links(tmp_path):
    (source := tmp_path / "source" / "empty").mkdir(parents=True)
    (tool := (source := source.parent) / "é tool").write_text("x")
    tool.chmod(0o755)
    (source / "inner").symlink_to(tool)
    (tmp_path / "outer").write_text("outer")
    (source / "outer").symlink_to(tmp_path / "outer")
    first = packed(source)
    os.utime(tool, (1, 1))
    assert packed(source) == first

    unpack(io.BytesIO(first), copy := tmp_path / "copy", 100, "it")
    assert ((copy / "é tool").stat().st_mode & 0o777, (copy / "empty").is_dir()) == (0o755, True)
    assert (os.readlink(copy / "inner"), (copy / "outer").is_symlink()) == ("é tool", True)
    unpack(io.BytesIO(packed(source, follow_outside=True)), followed := tmp_path / "followed", 100, "it")
    assert ((followed / "outer").is_symlink(), (followed / "outer").read_text()) == (False, "outer")


def test_a_link_that_would_be_followed_for_ever_is_refused(tmp_path):
    (tmp_path / "source").mkdir()
    (tmp_path / "source/up").symlink_to("..")
    with pytest.raises(InvalidInput, match="a folder that contains it"):
        packed(tmp_path / "source", follow_outside=True)


@pytest.mark.parametrize(
    ("data", "saying"),
    [
        (archive(("../x", b"x")), "outside its folder"),
        (archive(("up", tarfile.SYMTYPE, ".."), ("up/x", b"x")), "outside its folder"),
        (archive(("pipe", tarfile.FIFOTYPE, "")), "not a file"),
        (archive(("hard", tarfile.LNKTYPE, "../x")), "cannot be unpacked"),
        (archive(("big", bytes(60)), ("again", tarfile.LNKTYPE, "big")), "too large"),
        (io.BytesIO(b"#!/bin/sh\n"), "not a whole tar archive"),
        (io.BytesIO(archive(("a", os.urandom(90))).getvalue()[:120]), "it: "),
    ],
)
def test_a_bad_archive_is_refused(tmp_path, data, saying):
    with pytest.raises(InvalidInput, match=saying):
        unpack(data, tmp_path / "folder", 100, "it")
    assert [path.name for path in tmp_path.iterdir()] == ["folder"]


PATHS = st.lists(st.sampled_from(["a", "b", "..", "."]), min_size=1, max_size=2).map("/".join)
LINKS = st.tuples(PATHS, st.sampled_from([tarfile.SYMTYPE, tarfile.LNKTYPE]), PATHS)


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(PATHS, st.just(b"x")) | LINKS, max_size=4))
def test_nothing_is_ever_written_outside(tmp_path_factory, members):
    root = tmp_path_factory.mktemp("archive")
    (root / "in" / "side").mkdir(parents=True)
    try:
        unpack(archive(*members), root / "in" / "side" / "folder", 100, "it")
    except InvalidInput as error:
        assert error.place == "it"
    assert [os.listdir(root / folder) for folder in (".", "in", "in/side")] == [["in"], ["side"], ["folder"]]
