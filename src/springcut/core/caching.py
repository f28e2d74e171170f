"""A `cached_property` that lets threads work on different objects at once.

Python 3.11's holds one lock for all the objects of a class, so a batch would solve one
image at a time.
"""

import functools
from typing import Any, TypeVar

Value = TypeVar("Value")


class cached_property(functools.cached_property[Value]):
    """As in Python 3.12: computed at first use, without a lock."""

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        if instance is None:
            return self
        return vars(instance).setdefault(self.attrname, self.func(instance))
