"""What a wheel and its extra bring for the libraries to load: an OpenCL driver, HDF5's filters and a font."""

import importlib.util
import json
import os
import shutil
import subprocess
from pathlib import Path

PACKAGE = Path(__file__).parent
COMMAND = PACKAGE / "bin" / "syrisc"
PLUGINS = PACKAGE / "plugins"


def _system_has_device() -> bool:
    """A driver may be registered without its hardware, and a process can ask only once. So another asks."""
    if not any(Path(os.environ.get("OPENCL_VENDOR_PATH", "/etc/OpenCL/vendors")).glob("*.icd")):
        return False
    try:
        listing = subprocess.run([COMMAND, "devices", "--json"], capture_output=True, check=False).stdout
        return bool(json.loads(listing)["devices"])
    except (OSError, ValueError):
        return False


def _cpu_driver() -> Path | None:
    """The package pocl-binary-distribution keeps its library where PyOpenCL would look."""
    package = importlib.util.find_spec("pocl_binary_distribution")
    if not package or not package.origin:
        return None
    return next(Path(package.origin).parents[1].glob("pyopencl/.libs/libpocl*.so"), None)


def prepare() -> None:
    """Fills in what the system lacks. The libraries read these variables when they are first used."""
    if "OCL_ICD_VENDORS" not in os.environ and (driver := _cpu_driver()) and not _system_has_device():
        os.environ["OCL_ICD_VENDORS"] = str(driver)
        if (PACKAGE / "linker").exists() and not shutil.which("cc"):
            os.environ.setdefault("COMPILER_PATH", str(PACKAGE / "linker"))
    fonts = PACKAGE / "fonts" / "fonts.conf"
    if fonts.exists() and not Path("/etc/fonts/fonts.conf").exists():
        os.environ.setdefault("FONTCONFIG_FILE", str(fonts))
