"""What a run fixes for every instance."""

import msgspec


class Settings(msgspec.Struct, kw_only=True):
    suite: str
    worlds: str
    """The canonical folder in which case folders are made."""
    implementation: str
    path: str
    lang: str
    user: str
    env: dict[str, str] = {}
    time_scale: float = 0.01
    run_timeout: float = 180
    keep: bool = False
    spec_data: str | None = None
    """The spec's `data` folder, for showing how a pinned page differs."""
