"""Fits the shipped rviz configuration to the robot that is launched. Needs no ROS."""

from __future__ import annotations

from typing import Any

import yaml

from rcan_depth.bringup.plan import Plan
from rcan_depth.settings.resources import config_dir


def rviz_configuration(plan: Plan) -> dict[str, Any]:
    """Fix the view to the robot's frame, and show the cameras that the robot has."""
    configuration: dict[str, Any] = yaml.safe_load((config_dir() / 'rcan_depth.rviz').read_text())
    manager = configuration['Visualization Manager']
    frame = plan.geometry.base_frame or 'base_link'
    manager['Global Options']['Fixed Frame'] = manager['Views']['Current']['Target Frame'] = frame
    [zones] = (display for display in manager['Displays'] if display['Name'] == 'Zones')
    if not plan.geometry.depth_enabled:
        manager['Displays'] = [
            display for display in manager['Displays'] if not _is_of_main_camera(display)
        ]
    further_cameras = [
        values['sensor'] for values in plan.parameters.values() if 'sensor' in values
    ]
    for name in further_cameras:
        topic = zones['Topic'] | {'Value': f'{name}/depth/markers'}
        manager['Displays'].append(zones | {'Name': f'Zones of {name}', 'Topic': topic})
    return configuration


def _is_of_main_camera(display: dict[str, Any]) -> bool:
    return 'Topic' in display and display['Topic']['Value'].startswith('depth/')
