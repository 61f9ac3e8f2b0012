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
    array_type, index_type = signature.args[:2]
    if isinstance(array_type, types.CPointer):
        first = builder.gep(args[0], [context.cast(builder, args[1], index_type, types.intp)])
        return builder.bitcast(first, llvm_vector.as_pointer())
    array = context.make_array(array_type)(context, builder, args[0])
    given = [(args[1], index_type)]
    if isinstance(index_type, types.BaseTuple):
        given = list(zip(cgutils.unpack_tuple(builder, args[1]), index_type, strict=True))
    indices = [context.cast(builder, index, its_type, types.intp) for index, its_type in given]
    first = cgutils.get_item_pointer(context, builder, array_type, array, indices)
    return builder.bitcast(first, llvm_vector.as_pointer())


def _is_indexed_whole(array: Any, index: Any) -> bool:
    n_indices = len(index) if isinstance(index, types.BaseTuple) else 1
    return isinstance(array, types.CPointer) or (array.layout == "C" and n_indices == array.ndim)


@intrinsic
def pointer(_: Any, array: Any, index: Any) -> Any:
    """The items of ``array`` from ``index`` on. Unlike a slice, a helper can return this."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _address(context, builder, signature, args, context.get_data_type(array.dtype))

    return types.CPointer(array.dtype)(array, index), lower


@intrinsic
def at(_: Any, array: Any, index: Any) -> Any:
    """``array[index]`` as a 64-bit integer. Numba's own indexing tests for a negative index."""
    if not _is_indexed_whole(array, index):
        return None

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        item = context.get_data_type(array.dtype)
        value = builder.load(_address(context, builder, signature, args, item), typ=item)
        return context.cast(builder, value, array.dtype, types.int64)

    return types.int64(array, index), lower


@intrinsic
def put(_: Any, array: Any, index: Any, value: Any) -> Any:
    """``array[index] = value``, with no test for a negative index."""
    if not _is_indexed_whole(array, index):
        return None

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        item = context.cast(builder, args[2], value, array.dtype)
        builder.store(item, _address(context, builder, signature, args, item.type))

    return types.void(array, index, value), lower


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


def _define_choice(name: str) -> Any:
    @intrinsic
    def pick(_: Any, left: Any, right: Any) -> Any:
        def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return _call(builder, name, args[0].type, *args)

        return left(left, left), lower

    return pick


maximum = _define_choice("smax")
minimum = _define_choice("smin")
excess = _define_choice("usub.sat")
"""The difference of two vectors without signs, or 0 where that would be negative."""


@intrinsic
def bits_at_least(_: Any, vector: Any, floor: Any) -> Any:
    """A word whose bit i says that lane i reaches ``floor``, a vector or a number."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        floors = _broadcast(context, builder, args[1], floor, vector)
        compare = builder.icmp_signed if vector.dtype.signed else builder.icmp_unsigned
        bits = builder.bitcast(compare(">=", args[0], floors), ir.IntType(vector.lanes))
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


@intrinsic
def below(_: Any, vector: Any, floor: Any) -> Any:
    """-1 in the lanes where ``vector`` is less than ``floor``, and zero in the others."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        floors = _broadcast(context, builder, args[1], floor, vector)
        return builder.sext(builder.icmp_signed("<", args[0], floors), args[0].type)

    return vector(vector, floor), lower


@intrinsic
def choose(_: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """One of two integers, without a branch, for a condition that cannot be predicted."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        chosen = builder.select(*args)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return types.int64(types.boolean, types.int64, types.int64), lower


@intrinsic
def sign_bits(_: Any, vector: Any) -> Any:
    """A word whose bit i says that lane i is negative."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        is_negative = builder.icmp_signed("<", args[0], args[0].type(None))
        return builder.zext(
            builder.bitcast(is_negative, ir.IntType(vector.lanes)), ir.IntType(WORD)
        )

    return types.int64(vector), lower


@intrinsic
def count_marks(_: Any, vector: Any) -> Any:
    """How many -1 were added up in ``vector``, if no lane had over 255 of them."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        counts = builder.sub(args[0].type(None), args[0])
        wide = ir.VectorType(ir.IntType(16), vector.lanes)
        total = _call(builder, "vector.reduce.add", wide.element, builder.zext(counts, wide))
        return builder.zext(total, ir.IntType(WORD))

    return types.int64(vector), lower


TRANSPOSED_ROWS, TRANSPOSED_COLUMNS = 32, 16
_SHUFFLED_BITS = 128  # Processors shuffle quickly only within this many bits of a vector.


def _shuffle(builder: Any, left: Any, right: Any, picks: list[int]) -> Any:
    lanes = ir.VectorType(ir.IntType(32), len(picks))
    return builder.shuffle_vector(left, right, ir.Constant(lanes, picks))


def _transposed(builder: Any, rows: list[Any]) -> list[Any]:
    """Turn 2n vectors of n lanes into n vectors of 2n lanes."""
    n = len(rows) // 2
    pairs = [_shuffle(builder, rows[i], rows[n + i], list(range(2 * n))) for i in range(n)]
    zipped = [half + i + side for half in (0, n) for i in range(n // 2) for side in (0, 2 * n)]
    for _ in range(n.bit_length() - 1):
        pairs = [
            _shuffle(builder, pairs[i], pairs[n // 2 + i], [pick + skip for pick in zipped])
            for i in range(n // 2)
            for skip in (0, n // 2)
        ]
    return pairs


@intrinsic
def transpose(_: Any, source: Any, starts: Any, target: Any, stride: Any) -> Any:
    """Set ``target[column * stride + row]`` to ``source[starts[row] + column]``, for one block.

    The first three are pointers.
    """
    n = _SHUFFLED_BITS // source.dtype.bitwidth

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        cells, places, corner, _ = args

        def address(base: Any, offset: Any, shift: int, vector: Any) -> Any:
            first = builder.gep(base, [builder.add(offset, offset.type(shift))])
            return builder.bitcast(first, vector.as_pointer())

        part = context.get_value_type(Vector(source.dtype, n))
        for row in range(0, TRANSPOSED_ROWS, 2 * n):
            firsts = [builder.load(cgutils.gep(builder, places, row + i)) for i in range(2 * n)]
            for column in range(0, TRANSPOSED_COLUMNS, n):
                rows = [builder.load(address(cells, i, column, part), align=1) for i in firsts]
                for index, vector in enumerate(_transposed(builder, rows), column):
                    offset = builder.mul(args[3], args[3].type(index))
                    builder.store(vector, address(corner, offset, row, vector.type), align=1)

    return types.void(source, starts, target, types.int64), lower
