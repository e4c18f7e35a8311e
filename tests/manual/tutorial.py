"""Does what docs/tutorial.md tells its reader to do."""

import os
import re
import subprocess
from pathlib import Path

from harness import SOURCE, SYRISC


def follow(folder: Path, name: str = "tutorial.md") -> str:
    """Returns all that the commands printed."""
    page = (SOURCE / "docs" / name).read_text()
    environment = {**os.environ, "PATH": f"{Path(SYRISC).resolve().parent}:{os.environ['PATH']}"}
    sections: dict[str, str] = {}
    printed = ""
    for language, block in re.findall(r"^```(ini|sh)\n(.*?)^```", page, re.MULTILINE | re.DOTALL):
        if language == "ini":
            sections |= {text.splitlines()[0]: text for text in block.split("\n\n")}
            (folder / "bead.ini").write_text("\n".join(sections.values()))
            continue
        done = subprocess.run(
            ["sh", "-ec", block], cwd=folder, env=environment, capture_output=True, text=True
        )
        if done.returncode:
            raise RuntimeError(block + done.stderr)
        printed += done.stdout + done.stderr
    return printed
