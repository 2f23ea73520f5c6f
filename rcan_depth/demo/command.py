"""`rcan_depth demo`: runs the nodes on a simulated robot or a recording, in isolation."""

from __future__ import annotations

import contextlib
import importlib
import os
import tempfile
from argparse import Namespace
from pathlib import Path
from typing import Any

import yaml

from rcan_depth.bringup.environment import isolate_this_process, isolated_parameters
from rcan_depth.cli.arguments import given_parameters, print_notes, wanted_topics
from rcan_depth.demo.processes import RespawningNode
from rcan_depth.demo.room import DEMO_PARAMETERS, DEMO_WIRING
from rcan_depth.errors import InputError
from rcan_depth.incidents.bag_writer import BagWriter
from rcan_depth.nodes.process import Interrupt
from rcan_depth.replay.recordings.sources import open_recording
from rcan_depth.settings.bridge import BridgeSettings
from rcan_depth.settings.gate import GateSettings
from rcan_depth.settings.sources import NODE_SETTINGS, is_parameter, resolve


def run(args: Namespace) -> int:
    """Run until interrupted, then stop the nodes and delete the temporary files."""
    interrupt = Interrupt()
    isolate_this_process()
    try:
        demo = importlib.import_module('rcan_depth.demo.terminal')
    except ImportError as error:
        raise InputError(f'the demo needs ROS ({error}): source it, or use scripts/demo') from error

    with contextlib.ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix='rcan_depth_demo_')))
        recording = None
        if args.source:
            given = given_parameters(args, 'safety_gate')
            recording = stack.enter_context(open_recording(args.source, wanted_topics(args), given))
            print_notes(recording.notes)
        base = recording.parameters_of if recording else lambda _: DEMO_PARAMETERS
        chosen = {node: base(node) | given_parameters(args, node) for node in NODE_SETTINGS}
        fixed = _fixed(args, scratch)
        parameters = {node: values | fixed for node, values in chosen.items()}
        print_notes(
            note
            for node, cls in NODE_SETTINGS.items()
            for note in resolve(cls, parameters[node])[1]
        )
        recorder = {'incident_recorder': parameters['safety_gate'] | parameters['depth_zones']}
        _write_parameters(scratch / 'params.yaml', parameters | recorder)

        bag = None
        if args.record:
            bag = stack.enter_context(contextlib.closing(BagWriter(args.record)))
            _write_parameters(args.record / 'params.yaml', chosen)
        arguments = ('--ros-args', '--params-file', str(scratch / 'params.yaml'))
        nodes = [
            stack.enter_context(contextlib.closing(RespawningNode(scratch, name, *arguments)))
            for name in _programs(parameters['safety_gate'], is_simulated=not recording)
        ]

        def check_nodes() -> None:
            for node in nodes:
                node.check()

        url = f'http://127.0.0.1:{resolve(BridgeSettings, parameters["rcan_bridge"])[0].port}'
        print(f'Page       {url}/')
        print(f'Obstacles  {url}/api/depth/obstacles')
        print(f'Overlay    {url}/api/depth/frame')
        print(f'Audit log  {fixed["audit.path"]} (deleted on exit)')
        print(f'DDS        ROS_DOMAIN_ID={os.environ["ROS_DOMAIN_ID"]}, on this machine only')
        if not recording:
            print('The robot drives itself. On the page, the arrow keys or the stick take over.')
        print('Ctrl-C ends the demo.', flush=True)
        demo.run(interrupt, check_nodes, recording, bag, args.duration)
    return 0


def _programs(gate: dict[str, Any], *, is_simulated: bool) -> list[str]:
    """List the executables to start. Only a simulated robot gets the bridge that can drive."""
    settings = resolve(GateSettings, gate)[0]
    programs = ['depth_zones'] if settings.depth_enabled else []
    programs += ['safety_gate', 'demo_bridge' if is_simulated else 'rcan_bridge']
    if settings.incidents.enabled:
        programs.append('incident_recorder')
    return programs


def _fixed(args: Namespace, scratch: Path) -> dict[str, Any]:
    """Return the parameters that the demo forces, whatever the user's parameter file says."""
    fixed = DEMO_WIRING | isolated_parameters(scratch)
    return fixed if args.port is None else fixed | {'port': args.port}


def _write_parameters(path: Path, parameters: dict[str, dict[str, Any]]) -> None:
    known = {
        node: {
            'ros__parameters': {name: value for name, value in values.items() if is_parameter(name)}
        }
        for node, values in parameters.items()
    }
    path.write_text(yaml.safe_dump(known))
