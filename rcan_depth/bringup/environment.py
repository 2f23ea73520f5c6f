"""Environment variables for the nodes: DDS profiles for large images, and isolation."""

from __future__ import annotations

import functools
import importlib.metadata
import os
import random
import socket
from collections.abc import Mapping
from pathlib import Path

from rcan_depth.errors import InputError
from rcan_depth.settings.resources import config_dir

# Fast DDS 3 renamed the variable.
PROFILE_VARIABLES = ('FASTRTPS_DEFAULT_PROFILES_FILE', 'FASTDDS_DEFAULT_PROFILES_FILE')
# Each of these could connect a process to another machine despite localhost-only discovery.
PEER_VARIABLES = ('ROS_STATIC_PEERS', 'ROS_DISCOVERY_SERVER', 'CYCLONEDDS_URI')
# Valid on Linux, yet above the range that the ROS manual tells people to choose from.
_SPARE_DOMAINS = range(215, 232)
_KILTED_RCLPY = 9
_reserved_sockets: list[socket.socket] = []


def large_frame_variables(environ: Mapping[str, str]) -> dict[str, str]:
    """Return variables that select the shipped Fast DDS profile, unless the user set one."""
    if any(environ.get(variable) for variable in PROFILE_VARIABLES):
        return {}
    is_local = (
        environ.get('ROS_AUTOMATIC_DISCOVERY_RANGE') == 'LOCALHOST'
        and not environ.get('ROS_STATIC_PEERS')
    ) or environ.get('ROS_LOCALHOST_ONLY') == '1'
    profile = config_dir() / ('fastdds_localhost.xml' if is_local else 'fastdds.xml')
    variables = PROFILE_VARIABLES[1:] if _has_fast_dds_3() else PROFILE_VARIABLES
    return dict.fromkeys(variables, str(profile))


def node_variables(environ: Mapping[str, str]) -> dict[str, str]:
    """Return variables that replace a shipped profile with its `_nodes` variant.

    That variant uses less shared memory. It suits nodes that receive camera images but do not
    publish them.
    """
    chosen = {name: environ[name] for name in PROFILE_VARIABLES if environ.get(name)}
    paths = {name: Path(path) for name, path in (chosen or large_frame_variables(environ)).items()}
    return {
        name: str(path.with_stem(f'{path.stem.removesuffix("_nodes")}_nodes'))
        for name, path in paths.items()
        if path.match('fastdds*.xml') and path.parent == config_dir()
    }


@functools.cache
def _has_fast_dds_3() -> bool:
    """Whether this is Kilted or later, which warns about the old variable."""
    try:
        return int(importlib.metadata.version('rclpy').partition('.')[0]) >= _KILTED_RCLPY
    except (importlib.metadata.PackageNotFoundError, ValueError):
        return False


def isolate(environ: Mapping[str, str]) -> dict[str, str]:
    """Return this environment with a DDS domain of its own and localhost-only discovery."""
    dropped = {*PROFILE_VARIABLES, *PEER_VARIABLES, 'ROS_LOCALHOST_ONLY'}
    isolated = {name: value for name, value in environ.items() if name not in dropped}
    isolated['ROS_DOMAIN_ID'] = str(_unused_domain(environ.get('ROS_DOMAIN_ID', '0')))
    isolated['ROS_AUTOMATIC_DISCOVERY_RANGE'] = 'LOCALHOST'
    if environ.get('ROS_DISTRO') == 'humble':
        isolated['ROS_LOCALHOST_ONLY'] = '1'
    return isolated | large_frame_variables(isolated)


def isolate_this_process() -> None:
    """Isolate this process and its children. Call this before ROS starts."""
    isolated = isolate(os.environ)
    os.environ.clear()
    os.environ.update(isolated)


def isolated_parameters(scratch: Path) -> dict[str, str]:
    """Return parameters that use a temporary audit log, and bind the bridge to localhost."""
    return {'audit.path': str(scratch / 'audit.jsonl'), 'incidents.path': '', 'host': '127.0.0.1'}


def _unused_domain(own: str) -> int:
    for domain in random.SystemRandom().sample(_SPARE_DOMAINS, len(_SPARE_DOMAINS)):
        # DDS gives each participant of a domain the next of these ports.
        ports = range(7410 + 250 * domain, 7450 + 250 * domain, 2)
        # Hold the domain's last port, so that a second demo cannot pick it before DDS starts.
        if (
            str(domain) != own
            and all(_can_bind(port, keep=False) for port in ports)
            and _can_bind(7649 + 250 * domain, keep=True)
        ):
            return domain
    raise InputError('every spare DDS domain, 215 to 231, is in use on this machine')


def _can_bind(port: int, *, keep: bool) -> bool:
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        try:
            probe.bind(('127.0.0.1', port))
        except OSError:
            return False
        if keep:
            while _reserved_sockets:
                _reserved_sockets.pop().close()
            _reserved_sockets.append(probe.dup())
    return True
