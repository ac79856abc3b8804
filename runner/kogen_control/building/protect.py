"""Protection during a Build (§3.9.4): the guard and the restorer."""

import os
from collections.abc import Iterable

from kogen_control.custody.workspace import Workspace
from kogen_control.formats.manifest import content


class Guard:
    """The Intent and the test must hold the approved bytes, and the manifest's other paths those of the base."""

    def __init__(self, workspace: Workspace, own: dict[str, bytes], manifest: Iterable[str], source_copy: str) -> None:
        self.workspace = workspace
        self.own = own
        self.source_copy = source_copy
        entries = workspace.source.entries(workspace.base)
        others = [path for path in manifest if path not in own]
        present = [path for path in others if path in entries]
        blobs = workspace.source.objects([entries[path][1] for path in present])
        self.expected: dict[str, bytes | None] = {
            **dict.fromkeys(others),
            **dict(zip(present, blobs, strict=True)),
            **own,
        }
        self.modes = {path: entries[path][0] for path in present}

    def mismatches(self) -> list[str]:
        return [path for path, data in sorted(self.expected.items()) if not self._holds(path, data)]

    def _holds(self, path: str, data: bytes | None) -> bool:
        full = f"{self.workspace.path}/{path}"
        if data is None:
            return not os.path.lexists(full)
        return content(full) == data and os.path.islink(full) == (self.modes.get(path) == "120000")

    def restore(self) -> list[str]:
        """Put back what was changed, and return those paths."""
        restored = self.mismatches()
        for path in restored:
            if (data := self.expected[path]) is None:
                self.workspace.clear(path)
            else:
                self.workspace.put(path, data, self.modes.get(path, "100644"))
        if os.path.lexists(f"{self.workspace.path}/{self.source_copy}"):
            self.workspace.clear(self.source_copy)
        return restored
