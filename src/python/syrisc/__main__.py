"""Hands the process over to the syrisc command that the wheel holds."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    command = Path(__file__).parent / "bin" / "syrisc"
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the command would inherit that
    try:
        os.execv(command, ["syrisc", *sys.argv[1:]])
    except OSError as error:
        sys.exit(f"syrisc: cannot start {command}: {error.strerror}")


if __name__ == "__main__":
    main()
