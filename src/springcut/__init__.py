"""Split images into regions of coherent brightness, colour and texture."""

import lazy_loader

# Names load on first use (see __init__.pyi), so that `springcut --help` is instant.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
