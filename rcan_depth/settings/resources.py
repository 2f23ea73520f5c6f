"""Finds the shipped configuration in a colcon prefix, a pip prefix or a checkout."""

from pathlib import Path

from rcan_depth.errors import InputError


def config_dir() -> Path:
    """Return the folder of presets and profiles that belongs to this copy of the code."""
    here = Path(__file__).resolve()
    checkout = here.parents[2]
    if (checkout / 'package.xml').is_file():
        return checkout / 'config'
    for prefix in here.parents:
        if (folder := prefix / 'share' / 'rcan_depth' / 'config').is_dir():
            return folder
    raise InputError(f'share/rcan_depth/config was not found above {here.parent}; reinstall')
