"""Products with random prototypes in 8-bit integers, on processors with AVX2.

They are about twice as quick as float32 and good to a few percent, which is enough to shortlist
regions: `nearest` settles whatever lies within the stated slack, so no region changes.
"""

import functools
from typing import Any, NamedTuple

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from glnpipe.compute import aligned, inner, kernel

_BYTES = 32  # in a vector register: 16 lanes of 16 bits, each of which sums two products at a time
_TILE = 3
_DEVIATIONS = 5.5  # of the coarsest prototype's rounding error; a wrong region has odds of about 1e-10


class Codes(NamedTuple):
    """Rows as `steps * values`. The first `_BYTES` of a row are not values, but the lanes' starting sums."""

    values: np.ndarray
    steps: np.ndarray


@functools.cache
def _has_avx2() -> bool:
    return bool(binding.get_host_cpu_features().get("avx2"))


def pays(samples: int, features: int, prototypes: int) -> bool:
    return samples >= 32 and prototypes >= 256 and features >= 256 and _has_avx2()


def _room(rows: np.ndarray, dtype: type) -> Codes:
    shape = -(-len(rows) // _TILE) * _TILE, -(-rows.shape[1] // _BYTES) * _BYTES + _BYTES
    return Codes(aligned(*shape, dtype=dtype), np.zeros(len(rows), np.float32))


@kernel
def _round(row: np.ndarray, step: float, offset: int, out: np.ndarray) -> None:
    inverse = np.float32(1 / step)
    for d in range(len(row)):
        out[d] = np.int32(np.rint(row[d] * inverse)) + offset


@kernel
def _encode_prototypes(prototypes: np.ndarray, spread: float, codes: Codes) -> None:
    for i in range(len(prototypes)):
        peak = np.float32(0)
        for d in range(prototypes.shape[1]):
            peak = max(peak, abs(prototypes[i, d]))
        codes.steps[i] = max(peak / 63, spread / 18)  # 2 * 63 * 255 fits in 16 bits
        _round(prototypes[i], codes.steps[i], 0, codes.values[i, _BYTES:])


def encode_prototypes(prototypes: np.ndarray, spread: float) -> Codes:
    """For rows drawn from N(0, spread^2 I). Their codes have a deviation of at most 18."""
    codes = _room(prototypes, np.int8)
    _encode_prototypes(prototypes, spread, codes)
    by_place = codes.values[:, _BYTES:].reshape(len(codes.values), -1, _BYTES).sum(1, dtype=np.int16)
    codes.values[:, :_BYTES].view(np.int16)[:] = -128 * (by_place[:, ::2] + by_place[:, 1::2])  # undoes z's offset
    return codes


@kernel
def _encode_samples(z: np.ndarray, codes: Codes) -> None:
    squares, peaks = np.empty(_BYTES), np.empty(_BYTES, np.float32)
    for i in range(len(z)):
        row = z[i]
        squares[:], peaks[:] = 0, 0
        for start in range(0, len(row), _BYTES):
            for place in range(min(_BYTES, len(row) - start)):
                size = abs(row[np.uint64(start + place)])
                squares[place] += size * size
                peaks[place] = size if size > peaks[place] else peaks[place]
        # A lane's sum may wrap on the way, but must end within 16 bits: leave it 8 deviations of room.
        lane = np.sqrt((squares[::2] + squares[1::2]).max())
        codes.steps[i] = max(peaks.max() / 127, lane * 18 * 8 / 32767, 1e-30)
        _round(row, codes.steps[i], 128, codes.values[i, _BYTES:])


def encode_samples(z: np.ndarray) -> Codes:
    codes = _room(z, np.uint8)
    _encode_samples(z, codes)
    return codes


@intrinsic
def _tile(_: Any, samples: Any, prototypes: Any) -> Any:
    """The products of each row in one tuple with each in another, summed in registers."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        octets, lanes, wide = (ir.VectorType(ir.IntType(bits), n) for bits, n in ((8, 32), (16, 16), (32, 16)))
        left, right = (
            [context.make_array(kind.dtype)(context, builder, row) for row in cgutils.unpack_tuple(builder, rows)]
            for kind, rows in zip(signature.args, arguments, strict=True)
        )

        def load(row: Any, index: Any, kind: Any) -> Any:
            return builder.load(builder.gep(builder.bitcast(row.data, kind.as_pointer()), [index]), align=1)

        def call(name: str, result: Any, *operands: Any) -> Any:
            kind = ir.FunctionType(result, [operand.type for operand in operands])
            return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), operands)

        size = left[0].nitems
        pairs = [(a, b, cgutils.alloca_once_value(builder, load(b, size.type(0), lanes))) for a in left for b in right]
        with cgutils.for_range(builder, builder.udiv(size, size.type(_BYTES)), start=size.type(1)) as loop:
            for a, b, total in pairs:
                operands = load(a, loop.index, octets), load(b, loop.index, octets)
                step = call("llvm.x86.avx2.pmadd.ub.sw", lanes, *operands)
                builder.store(builder.add(builder.load(total), step), total)
        totals = [builder.sext(builder.load(total), wide) for _, _, total in pairs]
        sums = [call("llvm.vector.reduce.add.v16i32", wide.element, total) for total in totals]
        return context.make_tuple(builder, signature.return_type, sums)

    return types.UniTuple(types.int32, samples.count * prototypes.count)(samples, prototypes), generate


@inner
def _multiply(samples: Codes, prototypes: Codes, out: np.ndarray) -> None:
    a, b = samples.values, prototypes.values
    block = _TILE * max(2**18 // (_TILE * b.shape[1]), 1)  # prototypes that stay in the second-level cache
    for first in range(0, len(b), block):
        for i in range(0, len(a), _TILE):
            for j in range(first, min(first + block, len(b)), _TILE):
                sums = _tile((a[i], a[i + 1], a[i + 2]), (b[j], b[j + 1], b[j + 2]))  # type: ignore
                for u in range(_TILE):
                    for v in range(_TILE):
                        if i + u < out.shape[0] and j + v < out.shape[1]:
                            out[i + u, j + v] = (
                                np.float32(sums[_TILE * u + v]) * samples.steps[i + u] * prototypes.steps[j + v]
                            )


def products(samples: Codes, prototypes: Codes) -> np.ndarray:
    """[samples, prototypes], approximately."""
    out = np.empty((len(samples.steps), len(prototypes.steps)), np.float32)
    _multiply(samples, prototypes, out)
    return out


def slack(samples: Codes, length: np.ndarray, prototypes: Codes, longest: float) -> np.ndarray:
    """How far off the difference of two products may be. A rounding is uniform, with variance step^2 / 12."""
    return _DEVIATIONS * np.sqrt(2 / 12) * np.hypot(samples.steps * longest, prototypes.steps.max() * length)
