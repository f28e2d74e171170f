"""Scores against ground truth, as the BSDS500 benchmark defines them."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
