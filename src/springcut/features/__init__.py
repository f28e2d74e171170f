"""The per-pixel features of two papers.

They are Belongie and Malik's "Finding Boundaries in Natural Images" and the report
"Image segmentation based on the normalized cut framework".
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
