"""The §12 overlay: JET over the colour image, near red and far blue."""

from __future__ import annotations

import cv2
import numpy as np

from rcan_depth.sensors.depth.frame import MAX_CODE, DepthFrame, Intrinsics, Pixels
from rcan_depth.sensors.depth.kernel import zone_slices
from rcan_depth.settings.zones import Overlay
from rcan_depth.zones import Zones

_JET = cv2.applyColorMap(np.arange(255, -1, -1, dtype=np.uint8)[None], cv2.COLORMAP_JET)
# Packed into one word a colour, the look-up is several times faster than applyColorMap.
_PACKED_JET = cv2.cvtColor(_JET, cv2.COLOR_BGR2BGRA).view(np.int32).reshape(256)
# Painted in bands, all the intermediate images stay in the processor's cache.
_BAND_PIXELS = 100_000


def render_overlay(
    frame: DepthFrame,
    color: Pixels | None,
    style: Overlay,
    cameras: tuple[Intrinsics | None, Intrinsics | None] = (None, None),
    zones: Zones | None = None,
) -> Pixels:
    """Return a BGR image of the colour image's size. `cameras` are the depth's and the colour's."""
    turns = frame.turns
    frame = frame.turned(-turns).as_uint16()
    codes, onto = frame.codes, np.eye(2, 3)
    if color is not None:
        codes, onto = _onto_color(codes, color.shape[1], color.shape[0], *cameras)

    image = np.empty((*codes.shape, 3), np.uint8)
    rows = max(1, _BAND_PIXELS // codes.shape[1])
    for top in range(0, len(codes), rows):
        band = slice(top, top + rows)
        _paint(image[band], codes[band], None if color is None else color[band], frame, style)
    if style.annotate and zones:
        _annotate(image, zones, frame.codes.shape, onto, turns)
    return image


def encode_jpeg(image: Pixels, quality: int) -> bytes:
    """Compress a BGR image."""
    return cv2.imencode('.jpg', image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def _paint(
    image: Pixels, codes: Pixels, color: Pixels | None, frame: DepthFrame, style: Overlay
) -> None:
    near, far = style.near_m / frame.scale_m, style.far_m / frame.scale_m
    beyond_near = cv2.subtract(codes, (near, 0, 0, 0))  # type: ignore[call-overload,unused-ignore]
    shade = cv2.convertScaleAbs(beyond_near, alpha=255 / (far - near))
    packed = cv2.LUT(shade, _PACKED_JET).view(np.uint8).reshape(*shade.shape, 4)
    cv2.cvtColor(packed, cv2.COLOR_BGRA2BGR, dst=image)
    if color is None:
        color = np.zeros_like(image)
    else:
        cv2.addWeighted(image, style.opacity, color, 1 - style.opacity, 0, dst=image)
    unmeasured = codes == 0
    if not frame.max_code_is_clear:
        unmeasured |= codes == MAX_CODE
    cv2.copyTo(color, unmeasured.view(np.uint8), image)


def _onto_color(
    codes: Pixels, width: int, height: int, depth: Intrinsics | None, color: Intrinsics | None
) -> tuple[Pixels, Pixels]:
    """Scale depth onto the colour view. The lenses' offset is ignored: it depends on depth."""
    if depth is None or color is None:
        depth = color = Intrinsics.from_fov(width, height, 90)
    depth, color = depth.resized(codes.shape[1], codes.shape[0]), color.resized(width, height)
    if depth == color:
        return codes, np.eye(2, 3)
    zoom_x, zoom_y = color.fx / depth.fx, color.fy / depth.fy
    shift_x, shift_y = color.cx - zoom_x * depth.cx, color.cy - zoom_y * depth.cy
    matrix = np.array([[zoom_x, 0, shift_x], [0, zoom_y, shift_y]])
    warped = cv2.warpAffine(codes, matrix, (width, height), flags=cv2.INTER_NEAREST)
    return warped, matrix


def _annotate(
    image: Pixels, zones: Zones, shape: tuple[int, ...], onto: Pixels, turns: int
) -> None:
    """Label each zone where it lies in the image as sent, in which it may run down or backwards."""
    size, axis = image.shape[1] / 800, turns % 2
    extent, is_backwards = shape[1 - axis], turns in {1, 2}
    for zone, cm in zip(zone_slices(extent), zones.cm.values(), strict=False):
        start = extent - zone.stop if is_backwards else zone.start
        at = max(0, round(start * onto[axis, axis] + onto[axis, 2]))
        left, top = (0, at) if axis else (at, 0)
        if start:
            end = (image.shape[1], top) if axis else (left, len(image))
            cv2.line(image, (left, top), end, (255, 255, 255))
        label = 'no depth' if cm is None else f'{cm} cm'
        corner = (left + round(12 * size), top + round(36 * size))
        for grey, stroke in ((0, 5), (255, 2)):
            thickness = max(1, round(stroke * size))
            cv2.putText(image, label, corner, 0, size, (grey,) * 3, thickness, cv2.LINE_AA)
