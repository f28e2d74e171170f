from .intergroup import intergroup_distance as intergroup_distance
from .intergroup import intergroup_map as intergroup_map
from .intergroup import mode_amplitudes as mode_amplitudes
from .intergroup import modes_on_pixels as modes_on_pixels
from .kway import kway_cut as kway_cut
from .ncut import ncut_cost as ncut_cost
from .recursive import recursive_cut as recursive_cut
