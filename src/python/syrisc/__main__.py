"""Hands the process over to the syrisc command that the wheel holds, or that conda has put beside Python."""

import os
import signal
import sys
from pathlib import Path

from ._bundle import COMMAND, LOADED_FIRST, PLUGINS


def main() -> None:
    command = COMMAND if COMMAND.exists() else Path(sys.prefix) / "bin" / "syrisc"
    if PLUGINS.exists():
        folders = os.environ.get("HDF5_PLUGIN_PATH"), str(PLUGINS)
        os.environ["HDF5_PLUGIN_PATH"] = os.pathsep.join(filter(None, folders))
    if os.environ.get("OCL_ICD_VENDORS", "").endswith("libintelocl.so"):
        os.environ["LD_PRELOAD"] = " ".join([*LOADED_FIRST, os.environ.get("LD_PRELOAD", "")])
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the command would inherit that
    try:
        os.execv(command, ["syrisc", *sys.argv[1:]])
    except OSError as error:
        sys.exit(f"syrisc: cannot start {command}: {error.strerror}")


if __name__ == "__main__":
    main()
