"""Holds the manual and the packaging to the code."""

import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

import rcan_depth
from rcan_depth.bringup.plan import ARGUMENTS
from rcan_depth.settings.schema import describe
from rcan_depth.settings.sources import NODE_SETTINGS, SPECS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / 'README.md', *sorted(ROOT.glob('docs/*.md')), *ROOT.glob('benchmarks/**/*.md')]


def parameter_rows():
    """The streams share their parameters, as the mounts do, so the manual lists them once."""
    for name, spec in SPECS.items():
        if not name.startswith(('streams.robot_', 'sensors.NAME.mount.')):
            default = (
                'empty' if spec.default == '' else f'`{json.dumps(spec.default).strip(chr(34))}`'
            )
            allowed = spec.allowed.removeprefix('a number from ').removeprefix(
                'a whole number from '
            )
            allowed = '' if allowed in {'text', 'true or false'} else allowed
            shown = name.replace('streams.obstacles', 'streams.NAME')
            nodes = tuple(node for node, cls in NODE_SETTINGS.items() if name in describe(cls))
            yield nodes, f'| `{shown}` | {default} | {allowed} | {spec.description} |'


def test_the_parameter_tables_are_the_settings():
    lines = (ROOT / 'docs' / 'parameters.md').read_text().splitlines()
    assert [line for line in lines if line.startswith('| `')] == [
        row for _, row in parameter_rows()
    ]


def test_every_launch_argument_is_documented():
    page = (ROOT / 'docs' / 'nodes.md').read_text()
    assert [name for name in ARGUMENTS if f'`{name}`' not in page] == []


@pytest.mark.parametrize('page', PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r'\]\((?!https?:)([^)#]*)#?([^)]*)', page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        headings = re.findall(r'^#+ (.*)', path.read_text() if anchor else '', re.MULTILINE)
        anchors = [re.sub(r'[^\w -]', '', each).replace(' ', '-').lower() for each in headings]
        assert not anchor or anchor in anchors, f'{target}#{anchor}'


def test_there_is_one_version():
    assert ElementTree.parse(ROOT / 'package.xml').findtext('version') == rcan_depth.__version__
    assert f"version='{rcan_depth.__version__}'" in (ROOT / 'setup.py').read_text()
