from .colours import label_colours as label_colours
from .colours import to_rgb as to_rgb
from .regions import overlay as overlay
from .regions import region_sheet as region_sheet
