"""Parameters of `rcan_bridge`. Secrets are never among them."""

import re
from dataclasses import dataclass

from rcan_depth.settings.gate import Audit
from rcan_depth.settings.schema import setting
from rcan_depth.settings.shared import NodeSettings

_ORIGINS = re.compile(r'(\s*https?://[\w.:\[\]-]+\s*(,|$))*')


@dataclass(frozen=True)
class Link:
    """Simulated network conditions for one stream to the operator."""

    local: bool = setting(False, 'The bridge never sends this stream')
    bandwidth_kbps: float = setting(0.0, 'Cap in kilobits a second; 0 is off', (0, 1_000_000))
    delay_s: float = setting(0.0, 'Added delay', (0, 10))
    jitter_s: float = setting(0.0, 'Up to this much more delay, at random', (0, 10))
    loss: float = setting(0.0, 'Share of items dropped', (0, 1))


@dataclass(frozen=True)
class Streams:
    """The named streams."""

    seed: int = setting(0, 'Seed of jitter and loss', (0, 1_000_000))
    obstacles: Link = Link()
    robot_view: Link = Link()
    robot_state: Link = Link()
    robot_pose: Link = Link()


@dataclass(frozen=True)
class BridgeSettings(NodeSettings):
    """Everything that `rcan_bridge` reads."""

    host: str = setting(
        '127.0.0.1', 'Address to listen on; any address other than loopback needs a secret'
    )
    port: int = setting(8000, 'Port to listen on', (1, 65535))
    robot_name: str = setting('robot', 'Name shown in the status and on the page')
    jwt_public_key_file: str = setting('', 'PEM public key that verifies RS256 tokens')
    require_jwt: bool = setting(False, 'Refuse to start without a JWT secret or key')
    allowed_origins: str = setting(
        '',
        'Other web origins that may call the bridge',
        form=('origins such as https://example.org, with commas between', _ORIGINS.fullmatch),
    )
    max_viewers: int = setting(128, 'Maximum number of video and telemetry clients', (1, 400))
    max_requests_per_s: float = setting(
        100.0, 'Rate limit for each caller and address; stops are never limited', (1, 10000)
    )
    streams: Streams = Streams()
    # The bridge needs `audit.path` to read the log, and to store unconfirmed stops beside it.
    audit: Audit = Audit()  # noqa: RUF009
