"""`--set FIELD=VALUE`, read against the fields of a method's dataclass."""

import ast
from collections.abc import Sequence
from dataclasses import fields, replace
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from springcut.methods import Method, as_method

_WORDS = {"true": True, "false": False, "none": None}


def configured_method(name: str, settings: Sequence[str]) -> Method:
    """Return the named method with each FIELD=VALUE applied."""
    method: Any = as_method(name)
    hints = get_type_hints(type(method))
    defaults = {field.name: getattr(method, field.name) for field in fields(method)}
    changes = {}
    for setting in settings:
        field, equals, text = (part.strip() for part in setting.partition("="))
        field = field.replace("-", "_")
        if field not in defaults or not equals:
            known = ", ".join(f"{key}={value}" for key, value in defaults.items())
            raise ValueError(f"cannot set {setting!r}: {name} has {known}")
        changes[field] = _parse(text)
        if not _fits(changes[field], hints[field]):
            expected = hints[field] if get_args(hints[field]) else hints[field].__name__
            raise ValueError(f"{field} must be {expected}, got {text!r}")
    return replace(method, **changes)


def _parse(text: str) -> Any:
    try:
        return (
            _WORDS[text.lower()] if text.lower() in _WORDS else ast.literal_eval(text)
        )
    except (ValueError, SyntaxError):
        return text


def _fits(value: Any, hint: Any) -> bool:
    origin, parts = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        return any(_fits(value, part) for part in parts)
    if origin is Literal:
        return value in parts
    if origin is tuple:
        return type(value) is tuple and all(_fits(each, parts[0]) for each in value)
    return type(value) is hint or (hint is float and type(value) is int)
