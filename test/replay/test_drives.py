"""A short part of what benchmarks/drives.py runs in full."""

import re
import subprocess
import sys
from pathlib import Path


def test_a_real_drive_has_no_stop_for_nothing_and_planted_things_are_braked_for(data):
    script = Path(__file__).parents[2] / 'benchmarks' / 'drives.py'
    bag = data / 'lidar-drives' / 'freiburg-079'
    command = [sys.executable, script, bag, '--duration', '60', '--places', '3']
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert re.findall(r'braked for: (\d+)', done.stdout) == ['3', '3']
