"""A run of adjacent floats that a kernel holds in vector registers.

Numba vectorises long loops, but not the short one over a block's columns inside the
loop over a node's edges. `load` and `store` move such a run at once, and `+`, `-` and
`*` work on it. LLVM maps it to whatever registers the processor has.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import (
    intrinsic,
    lower_builtin,
    models,
    register_model,
    type_callable,
)

VECTOR = 8
"""A run's length is a multiple of this."""
_WIDEST = 16  # Floats in an AVX-512 register; LLVM splits them for narrower ones.

# Callers leave out an intrinsic's first argument, which type checkers cannot know.
_builtin: Callable[[Any], Any] = intrinsic


class Lanes(types.Type):
    """The Numba type of `count` floats."""

    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype}, {count})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        # LLVM takes apart a vector whose length is no power of two.
        width = math.gcd(lanes.count, _WIDEST)
        vectors = ir.ArrayType(ir.VectorType(element, width), lanes.count // width)
        super().__init__(manager, lanes, vectors)


def _address(context: Any, builder: Any, kinds: Any, values: Any, lanes: Lanes) -> Any:
    """Point at `array[row, column]`, given as the first three arguments."""
    array = context.make_array(kinds[0])(context, builder, values[0])
    index = [context.cast(builder, values[n], kinds[n], types.intp) for n in (1, 2)]
    pointer = cgutils.get_item_pointer(
        context, builder, kinds[0], array, index, boundscheck=context.enable_boundscheck
    )
    return builder.bitcast(pointer, context.get_value_type(lanes).as_pointer())


@_builtin
def load(_: Any, array: Any, row: Any, column: Any, run: Any) -> Any:
    """Return `array[row, column : column + len(run)]`; `run` is any tuple."""
    lanes = Lanes(array.dtype, len(run))

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature.args, values, lanes)
        return builder.load(address, align=4)

    return lanes(array, row, column, run), emit


@_builtin
def store(_: Any, array: Any, row: Any, column: Any, lanes: Any) -> Any:
    """Write `lanes` to `array[row]`, starting at `column`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, signature.args, values, lanes)
        builder.store(values[3], address, align=4)

    return types.void(array, row, column, lanes), emit


def _spread(context: Any, builder: Any, number: Any, kind: Any, lanes: Lanes) -> Any:
    """Copy a number to every lane."""
    vectors = context.get_value_type(lanes)
    blank = vectors.element(None)
    number = context.cast(builder, number, kind, lanes.dtype)
    first = builder.insert_element(blank, number, ir.IntType(32)(0))
    everywhere = ir.VectorType(ir.IntType(32), vectors.element.count)(None)
    vector = builder.shuffle_vector(first, blank, everywhere)
    return cgutils.pack_array(builder, [vector] * vectors.count)


def _define(operation: Any, instruction: str) -> None:
    """Let `operation` take lanes, or a number, on the left and lanes on the right."""

    @type_callable(operation)
    def result_type(_: Any) -> Any:
        return lambda left, right: right if isinstance(right, Lanes) else None

    @lower_builtin(operation, Lanes, Lanes)
    @lower_builtin(operation, types.Number, Lanes)
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        (left, right), (kind, lanes) = values, signature.args
        if kind != lanes:
            left = _spread(context, builder, left, kind, lanes)
        operands = (cgutils.unpack_tuple(builder, side) for side in (left, right))
        results = map(getattr(builder, instruction), *operands)
        return cgutils.pack_array(builder, list(results))


_define(operator.add, "fadd")
_define(operator.iadd, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
