"""Measures real node processes over DDS. Contenders take turns within one run."""

import http.client
import time
from functools import partial

import numpy as np

from cost.frames import MOBILE_BASE, Scene
from cost.rig import Rig, rigs

OURS = {'depth_zones': {}, 'safety_gate': {}}
BASELINE = {'zones': {}, 'gate': {}}
ALL_THREE = OURS | {'rcan_bridge': {}}
_TURNS = 5


def _stop_ms(rig: Rig, *, with_color: bool = False) -> float:
    rig.get_moving(with_color=with_color)
    for _ in rig.paced(30, 2):
        if with_color:
            rig.send('color')
        rig.send('free')
    if with_color:
        rig.send('color')  # a camera sends both at once, so this is in the depth frame's way
    delay_ms = rig.output_after(partial(rig.send, 'near'), 0, 0.4)
    rig.idle(0.025)
    return 400.0 if delay_ms is None else delay_ms


def _warm_up(rig: Rig, seconds: float = 3) -> None:
    rig.get_moving()
    for _ in rig.paced(30, round(30 * seconds)):
        rig.send('color')
        rig.send('free')


def stop_latency(scene: Scene, trials: int) -> dict[str, float]:
    """From publishing a near frame to hearing zero."""
    plain, ours, watched = [], [], []
    with rigs(scene, BASELINE, OURS) as pair:
        for rig in pair:
            _warm_up(rig)
        for _ in range(_TURNS):
            for rig, samples in zip(pair, (plain, ours), strict=True):
                samples += [_stop_ms(rig) for _ in range(trials // _TURNS)]
    with rigs(scene, ALL_THREE) as [rig]:
        rig.start_viewers(10, 0, 0)
        _warm_up(rig)
        watched = [_stop_ms(rig, with_color=True) for _ in range(trials)]
    return {
        'Frame to zero, baseline, median (ms)': np.median(plain),
        'Frame to zero, median (ms)': np.median(ours),
        'Frame to zero: share of the baseline': np.median(ours) / np.median(plain),
        'Frame to zero, baseline, p99 (ms)': np.percentile(plain, 99),
        'Frame to zero, p99 (ms)': np.percentile(ours, 99),
        'Frame to zero, overlay and ten viewers, p99 (ms)': np.percentile(watched, 99),
        'p99 with viewers: times that without': np.percentile(watched, 99)
        / np.percentile(ours, 99),
    }


def cpu_per_frame(scene: Scene, frames: int) -> dict[str, float]:
    """Processor time of the zones process, at 30 Hz."""
    costs: dict[str, list[float]] = {'zones': [], 'depth_zones': []}
    with rigs(scene, BASELINE, OURS) as pair:
        for rig in pair:
            _warm_up(rig)
        for _ in range(_TURNS):
            for rig, name in zip(pair, costs, strict=True):
                before_s = rig.children[name].cpu_s
                sent = [rig.send('free') for _ in rig.paced(30, frames // _TURNS)]
                costs[name].append((rig.children[name].cpu_s - before_s) / len(sent) * 1000)
    plain_ms, ours_ms = map(np.median, costs.values())
    return {
        'CPU per frame, baseline (ms)': plain_ms,
        'CPU per frame (ms)': ours_ms,
        'CPU per frame: share of the baseline': ours_ms / plain_ms,
    }


def throughput(scene: Scene, rate_hz: int, seconds: float) -> dict[str, float]:
    """Frames answered while colour flows at 30 Hz into a watched overlay; then an overload."""
    with rigs(scene, ALL_THREE) as [rig]:
        rig.start_viewers(1, 0, 0)
        rig.count_zones()
        _warm_up(rig)
        rig.idle(0.2)
        rig.zones_heard, count, started_s = 0, round(rate_hz * seconds), time.perf_counter()
        for index in rig.paced(rate_hz * 1.02, count):  # pacing only ever runs late
            rig.send('free')
            if index % (rate_hz // 30) == 0:
                rig.send('color')
        sent_hz = count / (time.perf_counter() - started_s)
        rig.idle(0.5)
        rows = {'Frames sent (Hz)': sent_hz, 'Frames processed (%)': 100 * rig.zones_heard / count}
    with rigs(scene, {'depth_zones': MOBILE_BASE, 'safety_gate': {}}) as [rig]:
        rig.count_zones()
        _warm_up(rig, 1)
        for _ in rig.paced(1000, 3000):
            rig.send('free')
        rig.idle(0.5)
        return rows | {
            'Age of the last reading after a flood of frames (ms)': rig.zones_age_s * 1000
        }


def command_latency(scene: Scene, trials: int) -> dict[str, float]:
    """From publishing a command to hearing it, with frames at 30 Hz to keep the gate fresh."""
    times: list[list[float]] = [[], [], []]
    with rigs(scene, {'relay': {}}, OURS, dict.fromkeys(OURS, MOBILE_BASE)) as line_up:
        line_up[1].get_moving()
        for _ in range(_TURNS):
            for rig, samples in zip(line_up, times, strict=True):
                for _ in rig.paced(30, 30):
                    rig.send('free')
                for _ in rig.paced(30, trials // _TURNS):
                    rig.send('free')
                    rig.idle(0.015)
                    samples.append(rig.output_after(rig.command, None, 0.1) or 100.0)
    relay_ms, gate_ms, braking_ms = map(np.median, times)
    return {
        'Command through a relay (ms)': relay_ms,
        'Command through the gate (ms)': gate_ms,
        'Command: times the relay': gate_ms / relay_ms,
        'Command through the gate with braking (ms)': braking_ms,
    }


def idle_cpu(scene: Scene, seconds: float) -> dict[str, float]:
    """With no frames and no commands."""
    with rigs(scene, ALL_THREE) as [rig]:
        _warm_up(rig, 1)
        rig.idle(2)
        before = {name: child.cpu_s for name, child in rig.children.items()}
        rig.idle(seconds)
        spent = {name: child.cpu_s - before[name] for name, child in rig.children.items()}
    return {f'Idle {name} (% of a core)': 100 * cpu_s / seconds for name, cpu_s in spent.items()}


def crowd(scene: Scene, stops: int) -> dict[str, float]:
    """`POST /api/stop` to zero, with 50 video and 50 telemetry clients, a fifth of them stalled."""
    with rigs(scene, ALL_THREE) as [rig]:
        rig.start_viewers(50, 50, 10)
        _warm_up(rig, 10)
        before_mb, times = rig.children['rcan_bridge'].memory_mb, []
        for _ in range(stops):
            rig.get_moving(with_color=True)
            caller = http.client.HTTPConnection('127.0.0.1', rig.port, timeout=5)

            def post(caller: http.client.HTTPConnection = caller) -> float:
                started_s = time.perf_counter()
                caller.request('POST', '/api/stop')
                return started_s

            times.append(rig.output_after(post, 0, 0.4) or 400.0)
            assert caller.getresponse().status == 200
            caller.close()
        return {
            'POST /api/stop to zero, 100 clients, median (ms)': np.median(times),
            'POST /api/stop to zero, 100 clients, p99 (ms)': np.percentile(times, 99),
            'Bridge memory before those stops (MB)': before_mb,
            'Bridge memory after them (MB)': rig.children['rcan_bridge'].memory_mb,
        }


def soak(scene: Scene, seconds: float) -> dict[str, float]:
    """Memory with `mobile_base`, frames, commands and viewers, after each fifth of the time."""
    rows = {}
    with rigs(scene, dict.fromkeys(ALL_THREE, MOBILE_BASE)) as [rig]:
        rig.start_viewers(2, 2, 0)
        for part in range(1, _TURNS + 1):
            end_s = time.monotonic() + seconds / _TURNS
            for _ in rig.paced(30, round(30 * seconds / _TURNS)):
                rig.send('color')
                rig.send('free')
                rig.command()
                if time.monotonic() > end_s:
                    break
            for name in ALL_THREE:
                rows[f'{name} after {part}/{_TURNS} (MB)'] = rig.children[name].memory_mb
    return dict(sorted(rows.items()))
