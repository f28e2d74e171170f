from .affinity import feature_similarity as feature_similarity
from .affinity import mix_similarities as mix_similarities
from .affinity import with_spatial_similarity as with_spatial_similarity
from .completion import complete_areas as complete_areas
from .stencil import Stencil as Stencil
from .superpixels import ward_superpixels as ward_superpixels
