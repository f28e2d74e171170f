from .core.hierarchy import Hierarchy as Hierarchy
from .core.image import Image as Image
from .core.threads import thread_limit as thread_limit
from .spectral.modes import Modes as Modes
from .spectral.modes import normal_modes as normal_modes
