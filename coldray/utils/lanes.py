"""Vectors of eight numbers for compiled code, which LLVM maps to whatever vector registers the processor has.

numba vectorises long loops by itself, but never across a short, fixed axis, and never keeps sums apart by lane.
A vector has `+`, `-`, `*` and `/`. Comparing two gives int32 lanes of -1 where it holds and 0 elsewhere.
"""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

LANES = 8
_CACHE_LINE = 64


def whole_lanes(matrix: np.ndarray) -> np.ndarray:
    """A float32 copy, with as many columns of zeros as make its width a multiple of the lanes.

    It starts at a line of the processor's cache. Loads that straddle two take a third longer.
    """
    rows, width = len(matrix), matrix.shape[1] + -matrix.shape[1] % LANES
    room = np.zeros(rows * width + _CACHE_LINE, np.float32)
    copy = room[-room.ctypes.data % _CACHE_LINE // room.itemsize :][: rows * width].reshape(rows, width)
    copy[:, : matrix.shape[1]] = matrix
    return copy


class _Vector(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"{dtype}x{LANES}")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Vector) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.dtype).get_value_type(), LANES))


_MASK = _Vector(types.int32)


def _pointer(context: Any, builder: Any, kind: Any, array: Any, start: Any) -> Any:
    first = builder.gep(context.make_array(kind)(context, builder, array).data, [start])
    return builder.bitcast(first, context.get_value_type(_Vector(kind.dtype)).as_pointer())


@intrinsic
def load(_: Any, array: Any, start: Any) -> Any:
    """The numbers from `start` on in a contiguous array of any shape. Nothing checks the bounds."""

    def build(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        return builder.load(_pointer(context, builder, array, *given), align=1)

    return _Vector(array.dtype)(array, types.intp), build


@intrinsic
def store(_: Any, array: Any, start: Any, vector: Any) -> Any:
    """The reverse of `load`."""

    def build(context: Any, builder: Any, signature: Any, given: Any) -> None:
        builder.store(given[2], _pointer(context, builder, array, *given[:2]), align=1)

    return types.none(array, types.intp, _Vector(array.dtype)), build


@intrinsic
def filled(_: Any, number: Any) -> Any:
    """The vector with this number in every lane."""

    def build(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        empty = ir.Constant(context.get_value_type(signature.return_type), ir.Undefined)
        first = builder.insert_element(empty, given[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, empty, ir.Constant(context.get_value_type(_MASK), None))

    return _Vector(number)(number), build


@intrinsic
def as_floats(_: Any, vector: Any) -> Any:
    """Whole numbers as float64."""

    def build(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        return builder.sitofp(given[0], context.get_value_type(signature.return_type))

    return _Vector(types.float64)(vector), build


@intrinsic
def where(_: Any, mask: Any, chosen: Any, other: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        return builder.select(builder.icmp_signed("<", given[0], given[0].type(None)), *given[1:])

    return chosen(mask, chosen, chosen), build


@intrinsic
def bits(_: Any, mask: Any) -> Any:
    """A number that is 0 only if the mask holds in no lane."""

    def build(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        return builder.bitcast(builder.icmp_signed("<", given[0], given[0].type(None)), ir.IntType(LANES))

    return types.uint8(mask), build


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of the lanes."""

    def build(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        sums, add = given[0], builder.fadd if isinstance(vector.dtype, types.Float) else builder.add
        for step in (4, 2, 1):
            others = ir.Constant(context.get_value_type(_MASK), [lane ^ step for lane in range(LANES)])
            sums = add(sums, builder.shuffle_vector(sums, sums, others))
        return builder.extract_element(sums, ir.IntType(32)(0))

    return vector.dtype(vector), build


def _define(operation: Any, name: str) -> None:
    is_comparison = not name.isalpha()

    @intrinsic
    def apply(_: Any, one: Any, other: Any) -> Any:
        is_float = isinstance(one.dtype, types.Float)

        def build(context: Any, builder: Any, signature: Any, given: Any) -> Any:
            if not is_comparison:
                return getattr(builder, "f" * is_float + name)(*given)
            holds = (builder.fcmp_ordered if is_float else builder.icmp_signed)(name, *given)
            return builder.sext(holds, context.get_value_type(_MASK))

        return (_MASK if is_comparison else one)(one, one), build

    @overload(operation)
    def choose(one, other):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202
        return (lambda one, other: apply(one, other)) if isinstance(one, _Vector) and one == other else None


for _operation in {
    operator.add: "add",
    operator.sub: "sub",
    operator.mul: "mul",
    operator.truediv: "div",
    operator.gt: ">",
    operator.ge: ">=",
    operator.eq: "==",
}.items():
    _define(*_operation)
