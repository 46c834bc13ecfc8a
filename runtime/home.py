"""Where Newsprism keeps its own state on this machine."""

import os
from pathlib import Path


def newsprism_home() -> Path:
    """`NEWSPRISM_HOME`, or `~/.newsprism`. It may not exist yet."""
    return Path(os.environ.get("NEWSPRISM_HOME") or "~/.newsprism").expanduser().absolute()
