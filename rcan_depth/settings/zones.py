"""Parameters of `depth_zones`."""

from dataclasses import dataclass
from functools import cached_property

from rcan_depth.errors import InputError
from rcan_depth.settings.schema import setting
from rcan_depth.settings.shared import GeometrySettings


def mask_rectangles(text: str) -> list[tuple[float, ...]]:
    """Parse `left,top,right,bottom; ...`, given as shares of the image's size."""
    return [tuple(map(float, part.split(','))) for part in text.split(';') if part.strip()]


def _is_mask(text: str) -> bool:
    try:
        return all(
            0 <= left < right <= 1 and 0 <= top < bottom <= 1
            for left, top, right, bottom in mask_rectangles(text)
        )
    except ValueError:
        return False


@dataclass(frozen=True)
class Overlay:
    """The depth overlay image of RCAN §12, and its CPU budget."""

    near_m: float = setting(0.2, 'Depth shown as red', (0, 50))
    far_m: float = setting(4.0, 'Depth shown as blue', (0.1, 100))
    opacity: float = setting(0.45, 'Opacity of the colour map', (0, 1))
    jpeg_quality: int = setting(80, 'JPEG quality', (1, 100))
    annotate: bool = setting(False, 'Draw the zones and their distances')
    cpu_share: float = setting(0.4, 'Share of one core that the overlay may use', (1e-6, 1))
    min_rate_hz: float = setting(
        0.5, 'The CPU budget never lowers the overlay rate below this', (0.01, 120)
    )
    max_rate_hz: float = setting(10.0, 'The overlay is never faster than this', (0.01, 120))

    def __post_init__(self) -> None:
        if self.near_m >= self.far_m:
            raise InputError('overlay.near_m must be less than overlay.far_m')
        if self.min_rate_hz > self.max_rate_hz:
            raise InputError('overlay.min_rate_hz must not exceed overlay.max_rate_hz')


@dataclass(frozen=True)
class ZonesSettings(GeometrySettings):
    """Everything that `depth_zones` reads."""

    sensor: str = setting('', 'Serve this further camera in place of the main one')
    depth_transport: str = setting('raw', 'How depth arrives', choices=('raw', 'compressedDepth'))
    color_transport: str = setting('raw', 'How colour arrives', choices=('raw', 'compressed'))
    depth_scale: float = setting(
        0.0, 'Metres per unit of pixel value; 0 chooses by the image encoding', (0, 10)
    )
    max_code_is_clear: bool = setting(False, '65535 means clear, as in some simulators')
    max_range_m: float = setting(
        10.0, 'Largest distance reported; a clear zone reads this value', (0.5, 100)
    )
    output_frame: str = setting('depth_zones', 'Level, x-forward frame at the camera')
    publish_tf: bool = setting(True, 'Broadcast `output_frame` on `/tf_static`')
    min_obstacle_area_cm2: float = setting(
        0.0, 'Smaller patches of depth are removed as speckle; 0 keeps every pixel', (0, 1000)
    )
    mask: str = setting(
        '',
        'Parts of the image that show the robot itself',
        form=('rectangles "left,top,right,bottom; ..." in shares from 0 to 1', _is_mask),
    )
    overlay: Overlay = Overlay()

    def __post_init__(self) -> None:
        super().__post_init__()
        if 0 < self.mount.height_m <= self.floor.tolerance_m:
            raise InputError('mount.height_m must be 0 or more than floor.tolerance_m')
        if 0 < self.robot.height_m < self.mount.height_m:
            raise InputError('robot.height_m must be 0 or at least mount.height_m')

    @cached_property
    def lane_m(self) -> tuple[float, float]:
        """The y coordinates of the body's right and left sides, in the camera's frame."""
        aside_m = self.mount.pose.to_local(self.robot.shape().outline).imag
        return float(aside_m.min()), float(aside_m.max())

    @property
    def min_range_m(self) -> float:
        """The camera's minimum range, or a typical one if it is not configured."""
        return self.camera_min_range_m or 0.3

    @property
    def filters(self) -> list[str]:
        """The names of the active filters. Each one deviates from RCAN §12.3."""
        active = {
            'ghosts': self.min_obstacle_area_cm2,
            'floor': self.mount.height_m,
            'overhead': self.mount.height_m and self.robot.height_m,
            'mask': mask_rectangles(self.mask),
        }
        return [name for name, on in active.items() if on]
