"""Loops that keep a tile of sums in vector registers, which Numba does not do by itself.

A `generated` function runs when Numba compiles its caller. What it does with `Value`s becomes machine
code, and its plain Python loops are unrolled. A sum is always taken in the order written.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from glnpipe.learners.kernels import PROCESSOR

_FEATURES = PROCESSOR[2].split(",")
AVX2, AVX512 = "+avx2" in _FEATURES, "+avx512vnni" in _FEATURES

LANES = 16 if AVX512 else 8
FLOATS = ir.VectorType(ir.FloatType(), LANES)
INDEX, _INT = ir.IntType(64), ir.IntType(32)

Value = Any  # one of LLVM's


def integers(bits: int) -> ir.VectorType:
    """A register full of them."""
    return ir.VectorType(ir.IntType(bits), 32 * LANES // bits)


class Code(ir.IRBuilder):
    """LLVM's instructions, and a few compounds of them."""

    def loop(self, stop: Value, step: int = 1) -> Iterator[Value]:
        """`range` at run time."""
        with cgutils.for_range_slice(self, INDEX(0), _index(stop), INDEX(step)) as (index, _):
            yield index

    def cases(self, count: Value, most: int) -> Iterator[int]:
        """Write a body for each count from 1 to `most`; the right one is picked at run time."""
        for n in range(1, most + 1):
            with self.if_then(self.icmp_signed("==", count, INDEX(n))):
                yield n

    def variable(self, value: Value) -> Value:
        """A place to `load` and `store`, which ends up as a register."""
        return cgutils.alloca_once_value(self, value)

    def apply(self, name: str, *operands: Value, result: ir.Type = FLOATS) -> Value:
        """Call one of LLVM's intrinsics."""
        kind = ir.FunctionType(result, [operand.type for operand in operands])
        return self.call(cgutils.get_or_insert_function(self.module, kind, f"llvm.{name}"), operands)

    def add_product(self, total: Value, a: Value, b: Value) -> Value:
        return self.apply(f"fmuladd.v{LANES}f32", a, b, total)

    def smaller(self, a: Value, b: Value) -> Value:
        """Of two indices, or in each lane of two vectors."""
        return self.select((self.icmp_signed if a.type == INDEX else self.fcmp_ordered)("<", a, b), a, b)

    def larger(self, a: Value, b: Value) -> Value:
        return self.select(self.fcmp_ordered(">", a, b), a, b)

    def spread(self, value: Value) -> Value:
        """One value in all lanes."""
        vector = self.insert_element(ir.VectorType(value.type, LANES)(None), value, _INT(0))
        return self.shuffle_vector(vector, vector, integers(32)(None))

    def fold(self, vector: Value, combine: Callable[[Value, Value], Value]) -> Value:
        """All lanes combined into one value, by halves."""
        for half in (LANES >> step for step in range(1, LANES.bit_length())):
            partners = integers(32)([lane ^ half for lane in range(LANES)])
            vector = combine(vector, self.shuffle_vector(vector, vector, partners))
        return self.extract_element(vector, _INT(0))


@dataclass
class Array:
    """An array whose last axis is contiguous. Indexing reads or writes one element; nothing is checked."""

    code: Code
    data: Value
    shape: tuple[Value, ...]
    strides: tuple[Value, ...]

    def _address(self, index: Any) -> Value:
        *outer, last = map(_index, index if isinstance(index, tuple) else (index,))
        pointer = self.code.bitcast(self.data, cgutils.voidptr_t)
        for position, stride in zip(outer, self.strides[:-1], strict=True):
            pointer = self.code.gep(pointer, [self.code.mul(position, stride)])
        return self.code.gep(self.code.bitcast(pointer, self.data.type), [last])

    def __getitem__(self, index: Any) -> Value:
        return self.code.load(self._address(index))

    def __setitem__(self, index: Any, value: Value) -> None:
        """A vector fills the elements from `index` on."""
        self.code.store(value, self.code.bitcast(self._address(index), value.type.as_pointer()), align=1)

    def read(self, *index: Value, kind: ir.Type = FLOATS) -> Value:
        """The elements from `index` on, as a vector or any other `kind`."""
        return self.code.load(self.code.bitcast(self._address(index), kind.as_pointer()), align=1)

    def prefetch(self, *index: Value) -> None:
        address = self.code.bitcast(self._address(index), cgutils.voidptr_t)
        self.code.apply("prefetch.p0", address, _INT(0), _INT(2), _INT(1), result=ir.VoidType())  # to the second level


def _index(value: Value) -> Value:
    return INDEX(value) if isinstance(value, int) else value


def generated(write: Callable[..., None]) -> Any:
    """Make `write(code, *arguments)` callable from kernels, with its arguments in one tuple."""

    def generate(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
        code, arguments = Code(builder.block), []
        for kind, value in zip(signature.args[0], cgutils.unpack_tuple(code, packed[0]), strict=True):
            if isinstance(kind, types.Array):
                array = context.make_array(kind)(context, code, value)
                shape, strides = (cgutils.unpack_tuple(code, each) for each in (array.shape, array.strides))
                value = Array(code, array.data, shape, strides)
            arguments.append(value)
        write(code, *arguments)
        builder.position_at_end(code.block)
        return context.get_dummy_value()

    return intrinsic(lambda _, arguments: (types.void(arguments), generate))
