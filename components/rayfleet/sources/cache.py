"""The cache folder for downloads."""

import os
from pathlib import Path


def cache_folder() -> Path:
    if chosen := os.environ.get("RAYFLEET_CACHE_DIR"):
        return Path(chosen).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rayfleet"
