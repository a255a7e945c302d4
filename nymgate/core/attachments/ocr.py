"""Finds lines of text in a picture and reads them, with the two PP-OCR models in the `rapidocr` wheel.

The models run straight on onnxruntime, and `rapidocr` itself is never imported. So nothing can ask it to download a
model, no line is padded to a batch's width, and each character's place and certainty are at hand.
"""

import math
import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise, product
from typing import Any, NamedTuple

import cv2
import numpy as np
import onnxruntime
from numpy.typing import NDArray

from .limits import MAX_LINES_IN_PICTURE, OverLimit
from .ocr_models import FINDER, RECOGNIZER, model_folder

Pixels = NDArray[Any]
Corners = NDArray[np.float32]

# Finding lines costs by the pixel, so the picture is first shrunk until its shorter side is this long.
_COARSE_SIDE = 620
# But a large screen can have small text, which must leave a trace. Only a larger picture is shrunk further.
_SCREEN_SCALE, _COARSE_PIXELS = 0.45, 2_000_000
# If the cores of its smaller lines are then thinner than this, some may have been missed, and it is shrunk less.
_THINNEST_CORE = 4.0
# The finder takes sides that are multiples of this. It runs on tiles, so that its memory stays small.
_STRIDE = 32
_TILE_HEIGHT, _TILE_WIDTH = 12 * _STRIDE, 40 * _STRIDE
_BORDER, _OVERLAP = _STRIDE // 2, 2 * _STRIDE
# Neighbouring pixels that differ by no more than this are paper or a backdrop.
_BLACK, _FAINTEST = np.zeros(3), np.full(3, 16.0)
# The finder marks a line's core. A doubtful one is kept, since the recognizer finds out if it is no text.
_FADED, _CORE_THRESHOLD, _LINE_THRESHOLD, _GROWTH = 0.01, 0.25, 0.4, 1.6

_LINE_HEIGHT = 48
_MAX_LINE_WIDTH = 8_000
# Reading costs by the width, and clear text reads as well when squeezed. What reads badly so gets its full width.
_SQUEEZE, _FULL_WIDTH = 0.66, 1.0
_SURE_STEP = 0.8
_SURE_LINE = 0.85
_INK_CONTRAST = 40
_FAINTEST_ROW, _HEIGHT_OVER_INK = 0.06, 1.35
# Squeezing loses the spaces between digits first, and the detectors go by them.
_has_long_number = re.compile(r"\d{7}|\+\d{4}").search


class ReadLine(NamedTuple):
    corners: Corners
    text: str
    # For each character: its middle, from 0 to 1 along the line, and the model's certainty.
    middles: list[float]
    certainties: list[float]
    # For equal steps along the line: whether anything is drawn there.
    ink: Sequence[bool] = ()
    # Whether the model wavered anywhere, between two characters or between one and none.
    wavered: bool = False

    @property
    def certainty(self) -> float:
        printed = [each for each, letter in zip(self.certainties, self.text, strict=True) if letter != " "]
        return sum(printed) / len(printed) if printed else 0.0


def read_lines(pixels: Pixels) -> list[ReadLine]:
    """`pixels` has three channels, blue first."""
    found = _find_lines(pixels)
    if len(found) > MAX_LINES_IN_PICTURE:
        raise OverLimit(MAX_LINES_IN_PICTURE, "lines of text in one picture")
    upright = sum(_length(each) for each in found) >= sum(_height(each) for each in found)
    lines: list[ReadLine] = []
    # How many more lines read better upside down than not.
    flips = 0
    for corners in sorted(found, key=lambda each: -max(_length(each), _height(each))):
        if _height(corners) > (2.5 if upright else 0.6) * _length(corners):
            corners = np.roll(corners, -1, axis=0)
        corners = _fitted(pixels, corners)
        turned = np.roll(corners, 2, axis=0)
        likely, unlikely = (turned, corners) if flips > 0 else (corners, turned)
        line = _read(pixels, likely, _SQUEEZE)
        if line.certainty < _SURE_LINE and abs(flips) < 2:
            other = _read(pixels, unlikely, _SQUEEZE)
            if other.certainty > max(line.certainty + 0.1, _SURE_LINE):
                line, likely = other, unlikely
        if line.certainty >= _SURE_LINE:
            flips += 1 if likely is turned else -1
        if line.wavered or not line.text or _has_long_number(line.text):
            wide = _read(pixels, likely, _FULL_WIDTH)
            line = wide if wide.certainty > line.certainty - 0.02 else line
        lines.append(line)
    return lines


@cache
def _model(name: str) -> onnxruntime.InferenceSession:
    cv2.setNumThreads(0)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    # Plans are kept per input size, so they would only grow.
    options.enable_mem_pattern = False
    onnxruntime.disable_telemetry_events()
    return onnxruntime.InferenceSession(
        f"{model_folder()}/{name}", options, providers=["CPUExecutionProvider"]
    )


@cache
def _alphabet() -> list[str]:
    """By class. The first is the blank between characters."""
    return ["", *_model(RECOGNIZER).get_modelmeta().custom_metadata_map["character"].splitlines(), " "]


def _run(name: str, pixels: Pixels) -> Pixels:
    batch = np.ascontiguousarray(pixels.transpose(2, 0, 1)[None], np.float32)
    batch *= 2 / 255
    batch -= 1
    result: Pixels = _model(name).run(None, {"x": batch})[0][0]
    return result


def _find_lines(pixels: Pixels) -> list[Corners]:
    height, width = pixels.shape[:2]
    least = min(_SCREEN_SCALE, math.sqrt(_COARSE_PIXELS / (height * width)))
    scale = min(1.0, max(least, _COARSE_SIDE / min(height, width)))
    while True:
        cores = list(_cores(_text_map(_scaled(pixels, scale))))
        thin = np.percentile([min(size) for _, size, _ in cores], 10) if cores else 0
        # Without any line at half its size, a picture is taken to have none.
        if scale == 1 or thin >= _THINNEST_CORE or (not cores and scale >= 0.5):
            return [_grown(*core) / np.float32(scale) for core in cores]
        scale = min(1.0, 1.6 * scale)


def _scaled(pixels: Pixels, scale: float) -> Pixels:
    return (
        pixels if scale == 1 else cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    )


def _text_map(pixels: Pixels) -> Pixels:
    """For each pixel, how likely it lies in the core of a line."""
    height, width = pixels.shape[:2]
    padded = cv2.copyMakeBorder(
        pixels,
        _BORDER,
        _BORDER + -height % _STRIDE,
        _BORDER,
        _BORDER + -width % _STRIDE,
        cv2.BORDER_REPLICATE,
    )
    likely = np.zeros(padded.shape[:2], np.float32)
    for rows, columns in product(_tiles(padded.shape[0], _TILE_HEIGHT), _tiles(padded.shape[1], _TILE_WIDTH)):
        tile = padded[rows, columns]
        if box := _drawn_part(tile):
            found = np.zeros(tile.shape[:2], np.float32)
            found[box] = _run(FINDER, tile[box])[0]
            # A line that a tile's edge cuts through is found askew, and lies whole in the next tile.
            inner = np.s_[_BORDER:-_BORDER, _BORDER:-_BORDER]
            np.maximum(likely[rows, columns][inner], found[inner], out=likely[rows, columns][inner])
    return likely[_BORDER:, _BORDER:]


def _tiles(length: int, most: int) -> list[slice]:
    """Of equal size, since the finder misses more in a thin strip."""
    strides = (length - _OVERLAP) / _STRIDE
    step = _STRIDE * max(1, math.ceil(strides / max(1, math.ceil((length - _OVERLAP) / most))))
    return [slice(start, start + step + _OVERLAP) for start in range(0, max(length - _OVERLAP, 1), step)]


def _drawn_part(tile: Pixels) -> tuple[slice, slice] | None:
    """The tile without its blank margins, in whole strides."""
    contrast = cv2.morphologyEx(tile, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    left, top, width, height = cv2.boundingRect(cv2.bitwise_not(cv2.inRange(contrast, _BLACK, _FAINTEST)))

    def widened(start: int, length: int) -> slice:
        return slice(max(start - 8, 0) // _STRIDE * _STRIDE, -(-(start + length + 8) // _STRIDE) * _STRIDE)

    return (widened(top, height), widened(left, width)) if width else None


def _cores(likely: Pixels) -> Iterator[Any]:
    """Rectangles as OpenCV gives them: the middle, the size and the angle."""
    marked = (likely > _CORE_THRESHOLD).astype(np.uint8)
    # A core often fades at a space or an underscore. Its halves would each read the character between them.
    marked |= cv2.morphologyEx(marked, cv2.MORPH_CLOSE, np.ones((1, 15), np.uint8)) & (likely > _FADED)
    for contour in cv2.findContours(marked, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        left, top, width, height = cv2.boundingRect(contour)
        box = np.s_[top : top + height, left : left + width]
        middle, (one, other), angle = cv2.minAreaRect(contour)
        if min(one, other) >= 1 and likely[box][marked[box] > 0].mean() > _LINE_THRESHOLD:
            yield middle, (one + 1, other + 1), angle


def _grown(middle: tuple[float, float], size: tuple[float, float], angle: float) -> Corners:
    length, height = size
    while not -45 < angle <= 45:
        angle -= math.copysign(90, angle)
        length, height = height, length
    margin = 2 * _GROWTH * length * height / (2 * (length + height))
    along = np.array([math.cos(math.radians(angle)), math.sin(math.radians(angle))])
    right, down = along * (length + margin) / 2, np.array([-along[1], along[0]]) * (height + margin) / 2
    corners = np.array([-right - down, right - down, right + down, down - right]) + middle + 0.5
    return np.asarray(corners, np.float32)


def _length(corners: Corners) -> float:
    return math.dist(corners[0], corners[1])


def _height(corners: Corners) -> float:
    return math.dist(corners[0], corners[3])


def _cut_out(pixels: Pixels, corners: Corners, size: tuple[int, int]) -> Pixels:
    target = np.array([(0, 0), (size[0], 0), size], np.float32)
    warp = cv2.getAffineTransform(corners[:3] - np.float32(0.5), target - np.float32(0.5))
    strip: Pixels = cv2.warpAffine(pixels, warp, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    return strip


def _fitted(pixels: Pixels, corners: Corners) -> Corners:
    """The box, centred on the line's ink and sized to it. Found in a shrunk picture, it can be a few pixels off."""
    strip = _cut_out(pixels, corners, (min(max(round(_length(corners)), 2), _MAX_LINE_WIDTH), _LINE_HEIGHT))
    strokes = np.abs(np.diff(strip.sum(axis=2, dtype=np.int32), axis=1)).sum(axis=1)
    third = _LINE_HEIGHT // 3
    peak = third + int(strokes[third:-third].argmax())
    blank = np.flatnonzero(strokes < strokes.min() + _FAINTEST_ROW * (strokes[peak] - strokes.min()))
    top, bottom = blank[blank < peak].max(initial=-1) + 1, blank[blank > peak].min(initial=_LINE_HEIGHT)
    height = np.clip(_HEIGHT_OVER_INK * (bottom - top) / _LINE_HEIGHT, 0.75, 1.15)
    middle = (top + bottom) / 2 / _LINE_HEIGHT
    down = corners[3] - corners[0]
    upper, lower = corners[:2] + (middle - height / 2) * down, corners[1::-1] + (middle + height / 2) * down
    return np.vstack([upper, lower]).astype(np.float32)


def _read(pixels: Pixels, corners: Corners, squeeze: float) -> ReadLine:
    natural = _LINE_HEIGHT * _length(corners) / _height(corners)
    width = min(8 * math.ceil(max(natural * squeeze, min(natural, 96), 16) / 8), _MAX_LINE_WIDTH)
    # Warping skips pixels, so large text is warped at its own size and then shrunk.
    zoom = max(1, round(_height(corners) / _LINE_HEIGHT))
    strip = _scaled(_cut_out(pixels, corners, (zoom * width, zoom * _LINE_HEIGHT)), 1 / zoom)
    scores = _run(RECOGNIZER, strip)
    best = scores.argmax(axis=1)
    sure = scores[np.arange(len(best)), best]
    text, middles, certainties = "", [], []
    # A character is a run of steps of one class.
    for start, end in pairwise([0, *(np.flatnonzero(np.diff(best)) + 1).tolist(), len(best)]):
        for letter in _alphabet()[best[start]]:
            text += letter
            middles.append((start + end) / 2 / len(best))
            certainties.append(float(sure[start:end].max()))
    # The upper half of the letters, which no underline or row of dots reaches.
    band = (
        strip[_LINE_HEIGHT // 3 : _LINE_HEIGHT * 3 // 5]
        .sum(axis=2)
        .reshape(-1, len(best), width // len(best))
    )
    ink = np.ptp(band, axis=(0, 2)) > 3 * _INK_CONTRAST
    return ReadLine(corners, text, middles, certainties, ink.tolist(), _wavered(scores, best, sure))


def _wavered(scores: Pixels, best: Pixels, sure: Pixels) -> bool:
    """It is no doubt to wonder at which step a character begins, or whether a space does."""
    for step in np.flatnonzero(sure < _SURE_STEP):
        beside = {0, *best[max(step - 1, 0) : step], *best[step + 1 : step + 2]}
        if any(_alphabet()[each].isalnum() for each in set(scores[step].argpartition(-2)[-2:]) - beside):
            return True
    return False
