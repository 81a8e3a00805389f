"""Commands for people to copy."""

import os
import shlex
import subprocess
from pathlib import Path


def command_line(name: str, folder: Path, options: str = "") -> str:
    """Return a command on a project, quoted for this system's shell."""
    word = os.path.join(".", folder) if str(folder).startswith("-") else str(folder)
    word = subprocess.list2cmdline([word]) if os.name == "nt" else shlex.quote(word)
    return f"fastal {name} {word} {options}".rstrip()
