"""Products of samples and points in 8-bit integers, on processors with AVX2.

They are about three times as quick as float32 and good to a few percent, which is enough to shortlist
points: `nearest` settles whatever lies within the stated slack, so no answer changes.

One instruction multiplies four unsigned bytes of a sample by four signed bytes of each of `LANES`
points. AVX-512 adds such a quad to one 32-bit sum. AVX2 adds its two pairs to two 16-bit sums, and
so needs coarser steps. Sums become floats after each segment of features.
"""

from typing import NamedTuple

import numpy as np

from glnpipe.learners.gln.fast.simd import AVX2, AVX512, FLOATS, INDEX, LANES, Array, Code, Value, generated, integers
from glnpipe.learners.kernels import aligned, inner, kernel

_DEVIATIONS = 5.5  # of a random error, that a slack allows for; a wrong answer has odds of about 1e-10
_SEGMENT = 128  # features
_ROWS, _PANEL = (8 if AVX512 else 5), 2 * LANES  # samples and points to a tile
_SUM: type[np.signedinteger] = np.int32 if AVX512 else np.int16


class Codes(NamedTuple):
    """Rows in units of `steps`, four features to an int32, and padded to whole tiles and segments."""

    quads: np.ndarray
    steps: np.ndarray  # for each segment of each row
    grain: np.ndarray  # for each row: the step that its error goes with


def worth_quantising(samples: int, features: int, points: int) -> bool:
    return samples >= 64 and points >= 128 and features >= 256 and AVX2


@inner
def _finest_step(segment: np.ndarray) -> np.float32:
    """The smallest unit in which the values fit in bytes, and no sum can overflow.

    For 16-bit sums, a pair's sizes add up to at most 128, so that its product with bytes fits. The values
    that share a sum have a length of at most 181, so that the sum fits too (Cauchy-Schwarz).
    """
    low = high = pair = peak = np.float32(0)
    for q in range(0, _SEGMENT, 4):
        a, b, c, d = abs(segment[q]), abs(segment[q + 1]), abs(segment[q + 2]), abs(segment[q + 3])
        low, high = low + a * a + b * b, high + c * c + d * d
        pair, peak = max(pair, a + b, c + d), max(peak, a, b, c, d)
    return peak / 126 if AVX512 else max(pair / 126, np.sqrt(max(low, high)) / 173)  # rounding may add 2, and 8


@kernel
def _round(rows: np.ndarray, dither: np.ndarray, offset: int, out: np.ndarray, steps: np.ndarray) -> None:
    padded = np.zeros(dither.size, np.float32)
    row = padded.reshape(dither.shape)
    for i in range(len(rows)):
        for d in range(rows.shape[1]):
            padded[d] = rows[i, d]
        for s in range(len(row)):
            steps[i, s] = max(_finest_step(row[s]), 1e-15)
            inverse = np.float32(1) / steps[i, s]
            for d in range(_SEGMENT):
                out[i, s, d] = np.int32(np.floor(row[s, d] * inverse + dither[s, d])) + offset


def _encode(rows: np.ndarray, tile: int, offset: int, dithered: bool) -> Codes:
    """Quads [tiles, rows in each, segments, quads in each], and steps [tiles, rows in each, segments]."""
    shape = -(-len(rows) // tile) * tile, -(-rows.shape[1] // _SEGMENT)
    values, steps = np.zeros((*shape, _SEGMENT), np.int8), np.zeros(shape, np.float32)
    noise = np.random.default_rng(offset).random(values.shape[1:], np.float32)
    _round(rows, noise if dithered else np.full_like(noise, 0.5), offset, values, steps)
    grain = steps.max(1) if dithered else np.sqrt(np.square(steps).mean(1))
    steps = steps.reshape(-1, tile, shape[1])
    return Codes(values.view(np.int32).reshape(*steps.shape, -1), steps, grain[: len(rows)])


def encode_samples(z: np.ndarray, dithered: bool) -> Codes:
    return _encode(z, _ROWS, 128, dithered)


def encode_points(points: np.ndarray, dithered: bool) -> Codes:
    """The points of a tile go last. Each segment begins with sums that undo the 128 added to samples."""
    plain, steps, grain = _encode(points, _PANEL, 0, dithered)
    quads = aligned(len(plain), plain.shape[2], 1 + plain.shape[3], _PANEL, dtype=np.int32)
    quads[:, :, 1:] = plain.transpose(0, 2, 3, 1)
    sums = quads[:, :, 1:].view(np.int8).sum(2, dtype=_SUM)
    quads[:, :, 0] = (-128 * sums.reshape(*sums.shape[:2], -1, sums.itemsize).sum(3, dtype=_SUM)).view(np.int32)
    return Codes(quads, steps.transpose(0, 2, 1).copy(), grain)


def _add_products(code: Code, sums: Value, sample: Value, points: Value) -> Value:
    if AVX512:
        return code.apply("x86.avx512.vpdpbusd.512", sums, sample, points, result=sums.type)
    octets = (code.bitcast(quads, integers(8)) for quads in (sample, points))
    return code.add(sums, code.apply("x86.avx2.pmadd.ub.sw", *octets, result=sums.type))


def _widen(code: Code, sums: Value) -> Value:
    ints = sums if AVX512 else code.apply("x86.avx2.pmadd.wd", sums, sums.type(1), result=integers(32))
    return code.sitofp(ints, FLOATS)


@generated
def _tile(code: Code, samples: Array, panel: Array, steps: Array, panel_steps: Array, out: Array) -> None:
    places = [(t, p) for t in range(_ROWS) for p in range(0, _PANEL, LANES)]
    totals = [code.variable(FLOATS(None)) for _ in places]
    for segment in code.loop(panel.shape[0]):
        sums = [code.variable(panel.read(segment, 0, p, kind=integers(np.iinfo(_SUM).bits))) for _, p in places]
        for quad in code.loop(_SEGMENT // 4):
            for (t, p), part in zip(places, sums, strict=True):
                sample = code.spread(samples[t, segment, quad])
                points = panel.read(segment, code.add(quad, INDEX(1)), p, kind=integers(32))
                code.store(_add_products(code, code.load(part), sample, points), part)
        for (t, p), total, part in zip(places, totals, sums, strict=True):
            unit = code.fmul(code.spread(steps[t, segment]), panel_steps.read(segment, p))
            code.store(code.add_product(code.load(total), _widen(code, code.load(part)), unit), total)
    for place, total in zip(places, totals, strict=True):
        out[place] = code.load(total)


@inner
def _multiply(samples: Codes, points: Codes, out: np.ndarray) -> None:
    for j, panel in enumerate(points.quads):
        for i, tile in enumerate(samples.quads):
            _tile((tile, panel, samples.steps[i], points.steps[j], out[i * _ROWS :, j * _PANEL :]))


def products(samples: Codes, points: Codes) -> np.ndarray:
    """[samples, points], approximately, and padded."""
    out = np.empty((len(samples.quads) * _ROWS, len(points.quads) * _PANEL), np.float32)
    _multiply(samples, points, out)
    return out


def slack(samples: Codes, length: np.ndarray, points: Codes, longest: float, dithered: bool) -> np.ndarray:
    """How far off the difference of two products may be.

    With random points, roundings are independent and uniform, with variance 1/12. Points that were
    samples may round as the samples do, so both are dithered; the variance is then at most 1/4.
    """
    deviation = np.hypot(samples.grain * longest, points.grain.max() * length)
    return _DEVIATIONS * deviation * np.sqrt(2 / (4 if dithered else 12))
