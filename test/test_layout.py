"""Holds the imports to the layout that docs/code.md describes."""

import ast
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[1] / 'rcan_depth'
LAYERS = [
    {'__main__', 'cli', 'bringup', 'demo'},
    {'nodes'},
    {'web', 'fleet', 'replay', 'incidents', 'audit'},
    {'gate'},
    {'collision'},
    {'tracking', 'mapping', 'base'},
    {'sensors'},
    {'__init__', '__version__', 'settings', 'clock', 'errors', 'geometry', 'observation', 'zones'},
]
RANK = {part: rank for rank, parts in enumerate(LAYERS) for part in parts}
PURE = {'gate', 'collision', 'tracking', 'mapping', 'base'}


def imports_of(part):
    for path in [*SOURCE.glob(f'{part}.py'), *SOURCE.glob(f'{part}/**/*.py')]:
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f'{node.module}.' if isinstance(node, ast.ImportFrom) else ''
                yield from ((path.name, *f'{prefix}{each.name}'.split('.')) for each in node.names)


@pytest.mark.parametrize('part', sorted({path.stem for path in SOURCE.glob('[a-z]*')} - {'py'}))
def test_imports_run_one_way(part):
    barred = set() if RANK[part] <= RANK['nodes'] else {'rclpy'}
    barred |= {'cv2', 'time', 'os', 'pathlib', 'threading'} if part in PURE else set()
    assert [
        (file, package, *names)
        for file, package, *names in imports_of(part)
        if package in barred or (package == 'rcan_depth' and RANK[names[0]] < RANK[part])
    ] == []


def test_no_node_drives_a_coroutine_or_a_future_of_rclpy():
    """Current rclpy raises if one of its futures is resumed before it is done."""
    assert [each for each in imports_of('nodes') if each[1:3] == ('rclpy', 'task')] == []
    without_asyncio = [p for p in SOURCE.glob('nodes/**/*.py') if 'asyncio' not in p.read_text()]
    assert [path.name for path in without_asyncio if 'async def' in path.read_text()] == []
