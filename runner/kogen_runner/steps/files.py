"""Steps that change files."""

import os
from typing import ClassVar

import msgspec

from kogen_runner.findings import Findings, HarnessError, NoEvidence
from kogen_runner.steps.base import Step
from kogen_runner.suite.folder import read_bytes, read_text
from kogen_runner.values import Base64, Folder, Octal, Strict, Text, joined, mode_bits
from kogen_runner.world.evidence import as_bytes
from kogen_runner.world.folders import remove, write_file
from kogen_runner.world.placeholders import expand
from kogen_runner.world.world import World


class Place(Strict, kw_only=True):
    path: str
    in_: Folder = msgspec.field(name="in", default="checkout")


class Content(Place, kw_only=True):
    verbatim: ClassVar = ("text",)
    text: Text | None = None
    b64: Base64 | None = None
    from_: str | None = msgspec.field(name="from", default=None)
    expand: bool | None = None
    crlf: bool = False
    append: bool = False
    mode: Octal | None = None

    def __post_init__(self) -> None:
        mode_bits(self.mode)
        if [self.text, self.b64, self.from_].count(None) != 2:
            raise ValueError('give one of "text", "b64" and "from"')

    async def data(self, world: World) -> bytes:
        if self.b64:
            return self.b64.data
        if self.text is None:
            source = world.suite.templates / str(self.from_)
            return as_bytes(await expand(world, read_text(source))) if self.expand else read_bytes(source)
        return as_bytes(joined(self.text) if self.expand is False else await expand(world, joined(self.text)))


class Write(Step):
    write: Content

    async def perform(self, world: World, findings: Findings) -> None:
        content = self.write
        try:
            data = await content.data(world)
        except NoEvidence as error:  # Not a check, so not the implementation's failure.
            raise HarnessError(str(error)) from None
        if content.crlf:
            data = data.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")
        write_file(world.path(content.path, content.in_), data, mode_bits(content.mode), content.append)


class Remove(Step):
    remove: str | Place

    async def perform(self, world: World, findings: Findings) -> None:
        place = Place(path=self.remove) if isinstance(self.remove, str) else self.remove
        path = world.path(place.path, place.in_)
        if not os.path.lexists(path):
            return
        if path.name == ".." or not path.parent.resolve().is_relative_to(world.root):
            raise HarnessError(f"{path} is outside the case folder, so the runner will not remove it")
        remove(path)


class Link(Place, kw_only=True):
    target: str


class Symlink(Step):
    symlink: Link

    async def perform(self, world: World, findings: Findings) -> None:
        path = world.path(self.symlink.path, self.symlink.in_)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        path.symlink_to(self.symlink.target)
