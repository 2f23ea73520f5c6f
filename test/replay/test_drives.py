"""Real drives, among them a short part of what benchmarks/drives.py runs in full."""

import math
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path
from statistics import mean

import cv2

from drives import as_driven
from rcan_depth.cli.main import main
from rcan_depth.replay.playback import Playback
from rcan_depth.replay.recordings.sources import open_recording
from rcan_depth.replay.run import Options, Run
from rcan_depth.settings.gate import GateSettings
from rcan_depth.settings.sources import read_params_file, resolve
from rcan_depth.settings.zones import ZonesSettings
from real.real_drive import Drive


def test_a_real_drive_has_no_stop_for_nothing_and_planted_things_are_braked_for(data):
    script = Path(__file__).parents[2] / 'benchmarks' / 'drives.py'
    bag = data / 'lidar-drives' / 'freiburg-079'
    command = [sys.executable, script, bag, '--duration', '60', '--places', '3']
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert re.findall(r'braked for: (\d+)', done.stdout) == ['3', '3']


def test_the_whole_of_a_real_drive_with_poor_odometry_meets_its_targets(data):
    drive = Drive(data / 'lidar-drives' / 'mit-csail', math.inf)
    totals = Counter()
    assert list(as_driven(drive, totals, None)) == []
    assert totals['in vain'] == 0


def test_pictures_of_a_memory_stop_include_the_view_from_above(data, tmp_path):
    cart = data / 'realsense-cart'
    arguments = ['--params', cart / 'params.yaml', '--duration', '6', '--pictures', tmp_path]
    main(['replay', *map(str, [cart, *arguments])])
    above = sorted(tmp_path.glob('*-memory-above.png'))
    assert len(above) == len(list(tmp_path.glob('*-memory.jpg'))) > 0
    assert cv2.imread(str(above[0])).std() > 0


def test_far_clutter_in_real_depth_does_not_seem_to_move(data):
    folder = data / 'realsense-cart'
    given = read_params_file(folder / 'params.yaml', 'safety_gate')
    with open_recording(folder, given=given) as recording:
        settings = [resolve(each, given)[0] for each in (ZonesSettings, GateSettings)]
        run = Run(*settings, Options(), recording)
        rows = Playback(recording, [run], Options()).rows()
        has_movers = [bool(run.surroundings()['moving']) for _ in rows]
    assert len(has_movers) > 190
    assert mean(has_movers) < 0.02
