"""X-ray wave propagation on OpenCL devices.

    image = syrisc.run("sample.ini", {"bead.radius": "80 um"})

Plain numbers in arguments and results are metres, keV, radians and seconds. Values in a scene carry units.
"""

from ._assess import assess
from ._display import Layout
from ._errors import BadInputError, SceneWarning, SyriscError
from ._fits import Estimate, Fit, fit
from ._images import Frame, Kind
from ._library import library as _library
from ._models import Model
from ._results import read
from ._retrievals import retrieve
from ._runs import check, frames, layout, run
from ._scenes import Rays, Scene, Settings
from ._tomography import Geometry, geometry, reconstruct
from ._tools import Material, devices, material, propagate

__version__: str = _library.syrisc_version().decode()

__all__ = [
    "BadInputError",
    "Estimate",
    "Fit",
    "Frame",
    "Geometry",
    "Kind",
    "Layout",
    "Material",
    "Model",
    "Rays",
    "Scene",
    "SceneWarning",
    "Settings",
    "SyriscError",
    "assess",
    "check",
    "devices",
    "fit",
    "frames",
    "layout",
    "geometry",
    "material",
    "propagate",
    "read",
    "reconstruct",
    "retrieve",
    "run",
]
