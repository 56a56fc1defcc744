"""Products of samples and prototypes in 8-bit integers, on processors with AVX2.

They are about three times as quick as float32 and good to a few percent, which is enough to shortlist
regions: `nearest` settles whatever lies within the stated slack, so no region changes.

One instruction multiplies four unsigned bytes of a sample by four signed bytes of each of eight
prototypes, and adds the products in pairs. The two pairs of a quad go to two 16-bit sums, which are
widened after each segment of features.
"""

import functools
from typing import NamedTuple

import numpy as np
from llvmlite import binding

from glnpipe.compute import aligned, inner, kernel
from glnpipe.learners.gln.nearest import DEVIATIONS
from glnpipe.simd import FLOATS, INDEX, LANES, Array, Code, generated, integers

_SEGMENT = 128  # features
_ROWS, _PANEL = 5, 2 * LANES  # samples and prototypes to a tile


class Codes(NamedTuple):
    """Rows in units of `steps`, four features to an int32, and padded to whole tiles and segments."""

    quads: np.ndarray
    steps: np.ndarray  # for each segment of each row
    grain: np.ndarray  # for each row: the step that its error goes with


@functools.cache
def _has_avx2() -> bool:
    return bool(binding.get_host_cpu_features().get("avx2"))


def pays(samples: int, features: int, prototypes: int) -> bool:
    return samples >= 64 and prototypes >= 128 and features >= 256 and _has_avx2()


@kernel
def _round(rows: np.ndarray, dither: np.ndarray, offset: int, out: np.ndarray, steps: np.ndarray) -> None:
    """Round each segment in the finest steps with which nothing can overflow.

    A pair's sizes add up to at most 128, so its product with bytes fits in 16 bits. The values that
    share a sum have a length of at most 181, so that sum does too (Cauchy-Schwarz).
    """
    padded = np.zeros(dither.size, np.float32)
    row = padded.reshape(dither.shape)
    for i in range(len(rows)):
        for d in range(rows.shape[1]):
            padded[d] = rows[i, d]
        for s in range(len(row)):
            low = high = pair = np.float32(0)
            for q in range(0, _SEGMENT, 4):
                a, b, c, e = abs(row[s, q]), abs(row[s, q + 1]), abs(row[s, q + 2]), abs(row[s, q + 3])
                low, high, pair = low + a * a + b * b, high + c * c + e * e, max(pair, a + b, c + e)
            steps[i, s] = max(pair / 126, np.sqrt(max(low, high)) / 173, 1e-15)  # rounding may add 2, and 8
            inverse = np.float32(1) / steps[i, s]
            for d in range(_SEGMENT):
                out[i, s, d] = np.int32(np.floor(row[s, d] * inverse + dither[s, d])) + offset


@functools.cache
def _dither(segments: int, seed: int | None) -> np.ndarray:
    noise = np.random.default_rng(seed or 0).random((segments, _SEGMENT), np.float32)
    return np.full_like(noise, 0.5) if seed is None else noise


def _encode(rows: np.ndarray, tile: int, offset: int, dithered: bool) -> Codes:
    """Quads [tiles, rows in each, segments, quads in each], and steps [tiles, rows in each, segments]."""
    shape = -(-len(rows) // tile) * tile, -(-rows.shape[1] // _SEGMENT)
    values, steps = np.zeros((*shape, _SEGMENT), np.int8), np.zeros(shape, np.float32)
    _round(rows, _dither(shape[1], offset if dithered else None), offset, values, steps)
    grain = steps.max(1) if dithered else np.sqrt(np.square(steps).mean(1))
    steps = steps.reshape(-1, tile, shape[1])
    return Codes(values.view(np.int32).reshape(*steps.shape, -1), steps, grain[: len(rows)])


def encode_samples(z: np.ndarray, dithered: bool) -> Codes:
    return _encode(z, _ROWS, 128, dithered)


def encode_prototypes(prototypes: np.ndarray, dithered: bool) -> Codes:
    """The prototypes of a tile go last. Each segment begins with sums that undo the 128 added to samples."""
    plain, steps, grain = _encode(prototypes, _PANEL, 0, dithered)
    quads = aligned(len(plain), plain.shape[2], 1 + plain.shape[3], _PANEL, dtype=np.int32)
    quads[:, :, 1:] = plain.transpose(0, 2, 3, 1)
    sums = quads[:, :, 1:].view(np.int8).sum(2, dtype=np.int16)
    quads[:, :, 0] = (-128 * (sums[..., ::2] + sums[..., 1::2])).view(np.int32)
    return Codes(quads, steps.transpose(0, 2, 1).copy(), grain)


@generated
def _tile(code: Code, samples: Array, panel: Array, steps: Array, panel_steps: Array, out: Array) -> None:
    octets, shorts, ints = integers(8), integers(16), integers(32)
    places = [(t, p) for t in range(_ROWS) for p in range(0, _PANEL, LANES)]
    totals = [code.variable(FLOATS(None)) for _ in places]
    for segment in code.loop(panel.shape[0]):
        sums = [code.variable(panel.read(segment, 0, p, kind=shorts)) for _, p in places]
        for quad in code.loop(_SEGMENT // 4):
            for (t, p), total in zip(places, sums, strict=True):
                sample = code.bitcast(code.spread(samples[t, segment, quad]), octets)
                prototypes = panel.read(segment, code.add(quad, INDEX(1)), p, kind=octets)
                pairs = code.apply("x86.avx2.pmadd.ub.sw", sample, prototypes, result=shorts)
                code.store(code.add(code.load(total), pairs), total)
        for (t, p), total, part in zip(places, totals, sums, strict=True):
            widened = code.sitofp(code.apply("x86.avx2.pmadd.wd", code.load(part), shorts(1), result=ints), FLOATS)
            unit = code.fmul(code.spread(steps[t, segment]), panel_steps.read(segment, p))
            code.store(code.add_product(code.load(total), widened, unit), total)
    for place, total in zip(places, totals, strict=True):
        out[place] = code.load(total)


@inner
def _multiply(samples: Codes, prototypes: Codes, out: np.ndarray) -> None:
    panels = prototypes.quads
    block = max(2**16 // panels[0].size, 1)  # panels that stay in the second-level cache
    for first in range(0, len(panels), block):
        for i in range(len(samples.quads)):
            for j in range(first, min(first + block, len(panels))):
                _tile(
                    (samples.quads[i], panels[j], samples.steps[i], prototypes.steps[j], out[i * _ROWS :, j * _PANEL :])
                )


def products(samples: Codes, prototypes: Codes) -> np.ndarray:
    """[samples, prototypes], approximately, and padded."""
    out = np.empty((len(samples.quads) * _ROWS, len(prototypes.quads) * _PANEL), np.float32)
    _multiply(samples, prototypes, out)
    return out


def slack(samples: Codes, length: np.ndarray, prototypes: Codes, longest: float, dithered: bool) -> np.ndarray:
    """How far off the difference of two products may be.

    With random prototypes, roundings are independent and uniform, with variance 1/12. Prototypes from the
    stream may round as the samples do, so both are dithered; the variance is then at most 1/4.
    """
    deviation = np.hypot(samples.grain * longest, prototypes.grain.max() * length)
    return DEVIATIONS * deviation * np.sqrt(2 / (4 if dithered else 12))
