"""Files in and out: images, labels, markers, hierarchies, tables and outlines."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
