"""What a wheel and its extra bring for the libraries to load: an OpenCL driver, HDF5's filters and a font."""

import ctypes
import importlib.metadata
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

PACKAGE = Path(__file__).parent
COMMAND = PACKAGE / "bin" / "syrisc"
PLUGINS = PACKAGE / "plugins"
POCL_FAMILIES = {6, 21, 22, 23, 25}  # Intel's, and AMD's up to Zen 4
# Intel's runtime would look for these in the working folder, unless they are loaded already.
LOADED_FIRST = "librt.so.1", "libdl.so.2", "libpthread.so.0", "libz.so.1"


def _system_has_device() -> bool:
    """A driver may be registered without its hardware, and a process can ask only once. So another asks."""
    if not any(Path(os.environ.get("OPENCL_VENDOR_PATH", "/etc/OpenCL/vendors")).glob("*.icd")):
        return False
    try:
        listing = subprocess.run([COMMAND, "devices", "--json"], capture_output=True, check=False).stdout
        return bool(json.loads(listing)["devices"])
    except (OSError, ValueError):
        return False


def _library_of(distribution: str, pattern: str) -> Path | None:
    try:
        files = importlib.metadata.files(distribution) or []
    except importlib.metadata.PackageNotFoundError:
        return None
    return next((Path(file.locate()).resolve() for file in files if file.match(pattern)), None)


def _cpu_driver() -> Path | None:
    """PoCL is the faster, but it cannot compile for a processor that is newer than its LLVM."""
    pocl = _library_of("pocl-binary-distribution", "libpocl*.so")
    family = re.search(r"^cpu family\s*: (\d+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    if pocl and family and int(family[1]) in POCL_FAMILIES:
        return pocl
    return _library_of("intel-opencl-rt", "libintelocl.so") or pocl


def prepare() -> None:
    """Fills in what the system lacks. The libraries read these variables when they are first used."""
    if "OCL_ICD_VENDORS" not in os.environ and (driver := _cpu_driver()) and not _system_has_device():
        os.environ["OCL_ICD_VENDORS"] = str(driver)
        for name in LOADED_FIRST:
            ctypes.CDLL(name)
        if (PACKAGE / "linker").exists() and not shutil.which("cc"):
            os.environ.setdefault("COMPILER_PATH", str(PACKAGE / "linker"))
    fonts = PACKAGE / "fonts" / "fonts.conf"
    if fonts.exists() and not Path("/etc/fonts/fonts.conf").exists():
        os.environ.setdefault("FONTCONFIG_FILE", str(fonts))
