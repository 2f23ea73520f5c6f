"""What `indoor` costs a robot, beside Nav2's monitor, and how long a stop waits in a crowd."""

import math
import time
from itertools import takewhile
from pathlib import Path
from random import Random

import numpy as np
from std_msgs.msg import Bool

from cost import frames, nav2
from cost.frames import Scene
from cost.load import CROWDED, LIDAR, Load, Setup
from cost.rig import Rig, rigs
from rcan_depth.nodes import tf

NODES = ('depth_zones', 'safety_gate', 'incident_recorder', 'rcan_bridge')
_REAR = {'rear': {'kind': 'depth', 'topic': 'rear/image', 'mount.yaw_deg': 180.0}}
_REAR['rear'] |= {name: value for name, value in frames.MOBILE_BASE.items() if 'mount' in name}
SETUPS = {
    'camera': Setup(LIDAR),
    'lidar': Setup(LIDAR, has_camera=False),
    'cloud': Setup({'cloud': {'kind': 'cloud'}}),
    'two-cameras': Setup(LIDAR | _REAR),
    '720p': Setup(LIDAR, size=(1280, 720)),
    'joint': Setup(LIDAR, has_joint=True),
    'arm': Setup(LIDAR, has_arm=True),
    'viewers': Setup(LIDAR, viewers=2),
}
_SETUPS_OF_THE_MONITOR = ('camera', 'lidar')
_TURNS = 5
_LOST_MS = 400.0

Table = dict[str, dict[str, float]]  # for each contender, its figures


def compare(name: str, release: Path | None, seconds: int) -> Table:
    """Let our nodes take turns with Nav2's monitor, and with a release's nodes if one is given."""
    setup = SETUPS[name]
    if setup.has_joint and not tf.message_type():
        return {}
    cameras = [f'depth_zones/{n}' for n, own in setup.sensors.items() if own['kind'] == 'depth']
    nodes = [*(NODES if setup.has_camera else NODES[1:]), *cameras]
    line_ups = {'rcan_depth': dict.fromkeys(nodes, setup.parameters())}
    if release:
        line_ups['release'] = dict.fromkeys(nodes, setup.parameters() | {'release': release})
    if name in _SETUPS_OF_THE_MONITOR and nav2.is_installed():
        line_ups |= {'Nav2': {}, 'Nav2, no base shift': {}}

    with rigs(frames.scene(*setup.size), *line_ups.values()) as started:
        loads = {}
        for contender, rig in zip(line_ups, started, strict=True):
            if is_monitor := not line_ups[contender]:
                nav2.start(rig, has_camera=setup.has_camera, shifts_base=contender == 'Nav2')
            elif setup.viewers:
                rig.start_viewers(setup.viewers, setup.viewers, 0)
            loads[contender] = Load(rig, setup, with_tf=is_monitor)
        return _measure(loads, seconds)


def start_up_s(release: Path | None) -> Table:
    """Time all four nodes from their start to the first command that passes."""
    setup, table = SETUPS['camera'], {}
    checkouts = {'rcan_depth': None} | ({'release': release} if release else {})
    for contender, checkout in checkouts.items():
        times_s = []
        for _ in range(3):
            with rigs(frames.scene(*setup.size), {}) as [rig]:
                load, started_s = Load(rig, setup), time.perf_counter()
                for node in NODES:
                    rig.start(node, setup.parameters() | {'release': checkout})
                load.run(60, lambda: rig.speed_mps)
                times_s.append(time.perf_counter() - started_s)
        table[contender] = {'Start to the first command that passes (s)': np.median(times_s)}
    return table


def _measure(loads: dict[str, Load], seconds: int) -> Table:
    turns: dict[str, list[dict[str, float]]] = {contender: [] for contender in loads}
    for _ in range(_TURNS):
        for contender, load in loads.items():
            turns[contender].append(_cost(load, seconds / 2))
    delays: dict[str, list[float]] = {contender: [] for contender in loads}
    for _ in range(_TURNS):
        for contender, load in loads.items():
            delays[contender] += _braked_ms(load, max(seconds // 2, 1))
    return {
        contender: {row: np.median([turn[row] for turn in own]) for row in own[0]}
        | {'Obstacle in to braked command out (ms)': np.median(delays[contender])}
        | {'The same, p90 (ms)': np.percentile(delays[contender], 90)}
        for contender, own in turns.items()
    }


def _cost(load: Load, seconds: float) -> dict[str, float]:
    load.get_moving()
    load.run(1)
    children = {name: child for name, child in load.rig.children.items() if name != 'viewers'}
    before_s = {name: child.cpu_s for name, child in children.items()}
    commands_ms, end_s = [], time.perf_counter() + seconds
    while time.perf_counter() < end_s:
        commands_ms.append(_command_ms(load))
    seconds += time.perf_counter() - end_s
    cpu = {name: (each.cpu_s - before_s[name]) / seconds * 100 for name, each in children.items()}
    memory = {name: child.memory_mb for name, child in children.items()}
    load.rest()
    return {
        **{f'CPU, {name} (%)': share for name, share in cpu.items()},
        'CPU, all (%)': sum(cpu.values()),
        **{f'Memory, {name} (MB)': size for name, size in memory.items()},
        'Memory, all (MB)': sum(memory.values()),
        'Command in to out (ms)': np.median(commands_ms),
    }


def _command_ms(load: Load) -> float:
    """Go on to the next command, and time the output that follows it."""
    last_s = load.commanded_s
    load.run(1, lambda: load.commanded_s > last_s)
    return _until_slower_ms(load, load.commanded_s, math.inf)


def _until_slower_ms(load: Load, since_s: float, speed_mps: float) -> float:
    def heard_s() -> float | None:
        return _first_output_s(load.rig, since_s, speed_mps)

    load.run(_LOST_MS / 1000, heard_s)
    return (at_s - since_s) * 1000 if (at_s := heard_s()) else _LOST_MS


def _first_output_s(rig: Rig, since_s: float, under_mps: float) -> float | None:
    recent = takewhile(lambda output: output[0] > since_s, reversed(rig.outputs))
    return min((at_s for at_s, speed_mps in recent if speed_mps < under_mps), default=None)


def _braked_ms(load: Load, count: int) -> list[float]:
    """Show a moving robot a board, and time the slower command from the first frame or scan."""
    delays_ms = []
    for _ in range(count):
        load.get_moving()
        speed_mps, load.board_s, load.shows_board = load.rig.speed_mps, math.inf, True
        load.run(1, lambda: load.board_s < math.inf)
        delays_ms.append(_until_slower_ms(load, load.board_s, speed_mps - 0.06))
        load.shows_board = False
        load.rest()
    return delays_ms


def button_latency(scene: Scene, stops: int) -> dict[str, float]:
    """From `emergency_stop` to zero, at random moments: with one camera, and in a crowd."""
    random, delays = Random(0), ([], [])
    setups = Setup({}), Setup(CROWDED, walkers=60)
    with rigs(scene, *(dict.fromkeys(NODES[:2], each.parameters()) for each in setups)) as pair:
        loads = list(map(Load, pair, setups))
        buttons = [rig.sender('emergency_stop', Bool) for rig in pair]
        for _ in range(_TURNS):
            for load, press, samples in zip(loads, buttons, delays, strict=True):
                for _ in range(stops // _TURNS):
                    load.get_moving()
                    load.run(random.uniform(0, 0.1))
                    load.rig.outputs.clear()
                    pressed_s = time.perf_counter()
                    press(Bool(data=True))
                    samples.append(_until_slower_ms(load, pressed_s, 1e-9))
                load.rest()
    (alone, alone_p95), (crowd, crowd_p95) = (np.percentile(each, [50, 95]) for each in delays)
    return {
        'Stop to zero, one camera (ms)': alone,
        'Stop to zero, in the crowd (ms)': crowd,
        'Stop to zero: times that with one camera': crowd / alone,
        'Stop to zero, one camera, p95 (ms)': alone_p95,
        'Stop to zero, in the crowd, p95 (ms)': crowd_p95,
    }
