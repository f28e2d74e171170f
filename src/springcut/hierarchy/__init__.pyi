from .merging import merge_regions as merge_regions
from .settle import settle_borders as settle_borders
