"""The launch actions that the three launch files share."""

from __future__ import annotations

import atexit
import shutil
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml
from launch.actions import DeclareLaunchArgument, LogInfo
from launch.logging import get_logger
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from rcan_depth.bringup import cameras
from rcan_depth.bringup.environment import isolate, isolated_parameters, large_frame_variables
from rcan_depth.bringup.plan import ARGUMENTS, Plan, executable_of
from rcan_depth.bringup.rviz import rviz_configuration
from rcan_depth.geometry import Mount
from rcan_depth.nodes.process import node_command

_RESPAWN_DELAY_S = 1.0


def declare(names: Iterable[str]) -> list[Any]:
    """Declare launch arguments. An argument that is left empty sets no parameter."""
    return [DeclareLaunchArgument(n, default_value='', description=ARGUMENTS[n]) for n in names]


def start(plan: Plan, environ: Mapping[str, str]) -> list[Any]:
    """Return the actions that start the nodes, the camera and rviz in this environment."""
    for note in plan.notes:
        get_logger('rcan_depth').warning(note)
    clock = {} if plan.use_sim_time is None else {'use_sim_time': plan.use_sim_time}
    common: dict[str, Any] = {
        'namespace': plan.namespace or None,
        'env': {**environ, **large_frame_variables(environ)},
        'output': 'screen',
    }
    actions = [
        own_node(name, values | clock, remappings=list(plan.remappings.items()), **common)
        for name, values in plan.parameters.items()
    ]
    with_tf = common | {'remappings': _tf_rules(plan)}
    if plan.driver:
        actions += getattr(cameras, plan.driver)(plan, with_tf)
    if plan.rviz:
        actions.append(_rviz(plan, with_tf | {'parameters': [clock] if clock else []}))
    if plan.rviz and not plan.geometry.base_frame:
        # Without a URDF, TF does not know the fixed frame, and rviz would show that as an error.
        actions.append(cameras.attach('rcan_depth_view', 'base_link', Mount(), 0, with_tf))
    return actions


def _rviz(plan: Plan, options: Mapping[str, Any]) -> Any:
    file = _scratch_folder() / 'rcan_depth.rviz'
    file.write_text(yaml.safe_dump(rviz_configuration(plan)))
    arguments = ['-d', str(file)]
    return Node(package='rviz2', executable='rviz2', arguments=arguments, **options)


def _tf_rules(plan: Plan) -> list[tuple[str, str]]:
    # Use absolute names, because the RealSense driver runs one namespace further down.
    names = ('tf', 'tf_static') if plan.namespace_tf else ()
    return [(f'/{name}', f'/{plan.whole_namespace}/{name}'.replace('//', '/')) for name in names]


def own_node(name: str, values: Mapping[str, Any], program: str = '', **options: Any) -> Any:
    """Start one of this package's nodes, whether colcon or pip installed it."""
    executable, *arguments = node_command(program or executable_of(name))
    # Launch would otherwise read text such as a robot's name as YAML.
    typed = {
        k: ParameterValue(v, value_type=str) if isinstance(v, str) else v for k, v in values.items()
    }
    return Node(
        executable=executable,
        arguments=arguments,
        name=name,
        exec_name=name,
        parameters=[typed] if typed else [],
        respawn=True,
        respawn_delay=_RESPAWN_DELAY_S,
        **options,
    )


def sandbox(environ: Mapping[str, str]) -> tuple[dict[str, str], dict[str, Any], Any]:
    """Return an environment and parameters isolated from real robots, and a log action."""
    environment = isolate(environ)
    parameters = isolated_parameters(_scratch_folder())
    domain, audit_path = environment['ROS_DOMAIN_ID'], parameters['audit.path']
    note = LogInfo(msg=f'ROS_DOMAIN_ID={domain}, on this machine only; audit log {audit_path}')
    return environment, parameters, note


def _scratch_folder() -> Path:
    """Make a folder that is deleted when the launch ends."""
    folder = tempfile.mkdtemp(prefix='rcan_depth_')
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)
