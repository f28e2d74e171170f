from .core.hierarchy import Hierarchy as Hierarchy
from .core.image import Image as Image
from .core.threads import thread_limit as thread_limit
from .io.hierarchy import read_hierarchy as read_hierarchy
from .io.hierarchy import write_hierarchy as write_hierarchy
from .io.reading import read_image as read_image
from .spectral.modes import Modes as Modes
from .spectral.modes import normal_modes as normal_modes
