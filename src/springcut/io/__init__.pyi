from .hierarchy import read_hierarchy as read_hierarchy
from .hierarchy import read_hierarchy_metadata as read_hierarchy_metadata
from .hierarchy import write_hierarchy as write_hierarchy
from .labels import read_labels as read_labels
from .paths import atomic as atomic
from .reading import read_image as read_image
