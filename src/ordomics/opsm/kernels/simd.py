"""Explicit vectors for kernels.

These are LLVM's portable vectors: it maps them to AVX-512, AVX2, NEON or plain registers,
whichever the processor has. Indices are never checked, and negative ones do not wrap.
"""

import ctypes
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import DTypeLike, NDArray

WORD = 64
"""Bits in a word of a bitset."""

_CACHE_LINE = 64


def round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def aligned_empty(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Like ``np.empty``, but on a cache line, so that no vector straddles two."""
    memory = np.empty(np.dtype(dtype).itemsize * math.prod(shape) + _CACHE_LINE, np.uint8)
    address = ctypes.addressof(ctypes.c_char.from_buffer(memory.data))  # NumPy's .ctypes is slow.
    return np.ndarray(shape, dtype, memory, -address % _CACHE_LINE)


class Vector(types.Type):
    """A fixed number of integers, with ``& | ^ + - << >>``, or of floats, with ``+ * /``."""

    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype}, {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        lane = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(lane, vector.lanes))


def _broadcast(context: Any, builder: Any, value: Any, value_type: Any, vector: Vector) -> Any:
    if isinstance(value_type, Vector):
        return value
    empty = ir.Constant(context.get_value_type(vector), ir.Undefined)
    lane = context.cast(builder, value, value_type, vector.dtype)
    first = builder.insert_element(empty, lane, ir.IntType(32)(0))
    zeros = ir.Constant(ir.VectorType(ir.IntType(32), vector.lanes), None)
    return builder.shuffle_vector(first, empty, zeros)


def _define_operator(operations: tuple[Callable[..., Any], ...], instruction: str) -> None:
    def typer(_: Any) -> Callable[[Any, Any], Any]:
        return lambda left, right: left if isinstance(left, Vector) else None

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        right = _broadcast(context, builder, args[1], signature.args[1], signature.args[0])
        is_float = isinstance(signature.args[0].dtype, types.Float)
        return getattr(builder, "f" * is_float + instruction)(args[0], right)

    for operation in operations:
        type_callable(operation)(typer)
        lower_builtin(operation, Vector, types.Any)(lower)


_define_operator((operator.and_, operator.iand), "and_")
_define_operator((operator.or_, operator.ior), "or_")
_define_operator((operator.xor,), "xor")
_define_operator((operator.add, operator.iadd), "add")
_define_operator((operator.sub,), "sub")
_define_operator((operator.mul, operator.imul), "mul")
_define_operator((operator.truediv,), "div")
_define_operator((operator.lshift,), "shl")
_define_operator((operator.rshift,), "lshr")


def _call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    """Call the LLVM intrinsic ``name``, overloaded on the type of its first argument."""
    operand = args[0].type
    suffix = f"v{operand.count}{operand.element}" if isinstance(operand, ir.VectorType) else operand
    declared = ir.FunctionType(result, [arg.type for arg in args])
    function = cgutils.get_or_insert_function(builder.module, declared, f"llvm.{name}.{suffix}")
    return builder.call(function, args)


def _address(context: Any, builder: Any, signature: Any, args: Any, llvm_vector: Any) -> Any:
    array_type, index_types = signature.args[:2]
    array = context.make_array(array_type)(context, builder, args[0])
    indices = [
        context.cast(builder, index, index_type, types.intp)
        for index, index_type in zip(
            cgutils.unpack_tuple(builder, args[1]), index_types, strict=True
        )
    ]
    first = cgutils.get_item_pointer(context, builder, array_type, array, indices)
    return builder.bitcast(first, llvm_vector.as_pointer())


def _is_indexed_whole(array: Any, index: Any) -> bool:
    return array.layout == "C" and len(index) == array.ndim


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """The ``lanes`` (a constant) items of ``array`` from the tuple ``index`` on."""
    if not isinstance(lanes, types.IntegerLiteral) or not _is_indexed_whole(array, index):
        return None
    vector = Vector(array.dtype, lanes.literal_value)

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        llvm_vector = context.get_value_type(vector)
        address = _address(context, builder, signature, args, llvm_vector)
        return builder.load(address, align=1, typ=llvm_vector)

    return vector(array, index, lanes), lower


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write ``vector`` to ``array`` from the tuple ``index`` on."""
    if array.dtype != vector.dtype or not _is_indexed_whole(array, index):
        return None

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, signature, args, args[2].type), align=1)

    return types.void(array, index, vector), lower


@intrinsic(prefer_literal=True)
def splat(_: Any, value: Any, lanes: Any) -> Any:
    """``value`` in each of ``lanes`` (a constant) lanes of its own type."""
    if not isinstance(lanes, types.IntegerLiteral):
        return None
    vector = Vector(types.unliteral(value), lanes.literal_value)

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _broadcast(context, builder, args[0], value, vector)

    return vector(value, lanes), lower


@intrinsic
def convert(_: Any, vector: Any, dtype: Any) -> Any:
    """Cut each lane down, or widen it with its sign, to the NumPy integer type ``dtype``."""
    converted = Vector(dtype.instance_type, vector.lanes)

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        resize = builder.trunc if converted.dtype.bitwidth < vector.dtype.bitwidth else builder.sext
        return resize(args[0], context.get_value_type(converted))

    return converted(vector, dtype), lower


@intrinsic
def popcount(_: Any, bits: Any) -> Any:
    """The number of set bits in a word, or in each lane of a vector."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _call(builder, "ctpop", args[0].type, args[0])

    return (bits if isinstance(bits, Vector) else types.int64)(bits), lower


@intrinsic
def lowest_bit(_: Any, word: Any) -> Any:
    """The position of the lowest set bit of a word that is not zero."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _call(builder, "cttz", args[0].type, args[0], cgutils.true_bit)

    return types.int64(types.int64), lower


def _define_reduction(name: str) -> Any:
    @intrinsic
    def reduce(_: Any, vector: Any) -> Any:
        def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return _call(builder, f"vector.reduce.{name}", args[0].type.element, args[0])

        return vector.dtype(vector), lower

    return reduce


lane_sum = _define_reduction("add")
lane_or = _define_reduction("or")
lane_max = _define_reduction("smax")


def _define_choice(name: str) -> Any:
    @intrinsic
    def choose(_: Any, left: Any, right: Any) -> Any:
        def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return _call(builder, name, args[0].type, *args)

        return left(left, left), lower

    return choose


maximum = _define_choice("smax")
minimum = _define_choice("smin")
excess = _define_choice("usub.sat")
"""The difference of two vectors without signs, or 0 where that would be negative."""


@intrinsic
def bits_at_least(_: Any, vector: Any, floor: Any) -> Any:
    """A word whose bit i says that lane i reaches ``floor``, a vector or a number."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        floors = _broadcast(context, builder, args[1], floor, vector)
        bits = builder.bitcast(builder.icmp_signed(">=", args[0], floors), ir.IntType(vector.lanes))
        return builder.zext(bits, ir.IntType(WORD))

    return types.int64(vector, floor), lower


@intrinsic
def where_at_least(_: Any, vector: Any, floor: Any, kept: Any) -> Any:
    """``kept`` in the lanes where ``vector`` reaches ``floor``, and zero in the others."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        floors = _broadcast(context, builder, args[1], floor, vector)
        compare = builder.icmp_signed if vector.dtype.signed else builder.icmp_unsigned
        reached = compare(">=", args[0], floors)
        return builder.select(reached, args[2], ir.Constant(args[2].type, None))

    return kept(vector, floor, kept), lower
