"""Turns the flags that the subcommands share into parameters and topics."""

from __future__ import annotations

import sys
from argparse import Namespace
from collections.abc import Iterable
from typing import Any

from rcan_depth.errors import printable
from rcan_depth.replay.recordings.topics import ROLES
from rcan_depth.settings.sources import meant_for, parse_assignments, read_params_file


def given_parameters(args: Namespace, node: str) -> dict[str, Any]:
    """Return the user's parameters for a node. `-p` overrides `--preset` and parameter files."""
    given: dict[str, Any] = {}
    for path in args.params_file:
        given |= read_params_file(path, node)
    if args.preset is not None:
        given['preset'] = args.preset
    return meant_for(node, given | parse_assignments(args.param))


def wanted_topics(args: Namespace) -> dict[str, str | None]:
    """Return the topics that the user named, by role."""
    return {role: name for role in ROLES if (name := getattr(args, f'{role}_topic'))}


def print_notes(notes: Iterable[str]) -> None:
    """Print each distinct note to stderr, so that it stays out of redirected output."""
    for note in dict.fromkeys(notes):
        print(printable(note, 4000), file=sys.stderr)
