"""Declares a settings class as ROS parameters."""

from __future__ import annotations

import itertools
import sys
from collections.abc import Collection
from pathlib import Path
from typing import Any

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.node import Node

from rcan_depth.errors import printable
from rcan_depth.settings.schema import ANY, describe, spec_of, values_of, with_group
from rcan_depth.settings.sources import S, check_params_file, resolve


def given_to(node: Node) -> dict[str, Any]:
    """Return what the user passed, other nodes' parameters included. Ask before declaring."""
    found = node.get_parameters_by_prefix('')
    return {name: given.value for name, given in found.items() if name != 'use_sim_time'}


def declare_settings(node: Node, cls: type[S], live: Collection[str] = ()) -> S:
    """Resolve the node's settings, and declare each with the value that is in force."""
    given = given_to(node)
    settings, notes = resolve(cls, given)
    for note in [*_check_files(node, cls), *notes]:
        node.get_logger().warning(printable(note, 4000))
    for name in given:
        # Undeclared, a mistyped `ros2 param set` fails instead of silently doing nothing.
        if not node.describe_parameter(name).read_only:
            node.undeclare_parameter(name)

    specs = describe(cls)
    for name, value in values_of(settings).items():
        spec = spec_of(specs, name)
        assert spec
        is_live = name in live or with_group(name, ANY) in live
        descriptor = ParameterDescriptor(
            description=spec.description,
            additional_constraints=spec.allowed,
            read_only=not is_live,
            dynamic_typing=is_live,  # so that 1 is accepted for 1.0
        )
        if spec.bounds:
            low, high = map(type(spec.default), spec.bounds)
            if isinstance(spec.default, int):
                descriptor.integer_range = [IntegerRange(from_value=low, to_value=high)]
            else:
                descriptor.floating_point_range = [
                    FloatingPointRange(from_value=low, to_value=high)
                ]
        node.declare_parameter(name, value, descriptor, ignore_override=True)
    return settings


def _check_files(node: Node, cls: type[S]) -> list[str]:
    """Check the parameter files, since ROS silently ignores wrong or repeated keys."""
    return [
        note
        for flag, path in itertools.pairwise(sys.argv)
        if flag == '--params-file'
        for note in check_params_file(Path(path), node.get_name(), cls, node.get_namespace())
    ]
