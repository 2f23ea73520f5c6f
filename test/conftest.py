import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from rcan_depth.bringup.environment import isolate

# Before anything imports rclpy: a test must never be able to reach a real robot or its log.
_home = tempfile.TemporaryDirectory(prefix='rcan_depth_test_')
_isolated = isolate(os.environ) | {'ROS_HOME': _home.name, 'ROS_PYTHON_CHECK_FIELDS': '1'}
os.environ.clear()
os.environ.update({k: v for k, v in _isolated.items() if not k.startswith('RCAN_') or 'DEPTH' in k})
ROOT = Path(__file__).resolve().parents[1]
os.environ['PYTHONPATH'] = os.pathsep.join(filter(None, [str(ROOT), os.environ.get('PYTHONPATH')]))

settings.register_profile(
    'seeded',
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile('seeded')


@pytest.fixture(scope='session')
def data():
    folder = Path(os.environ.get('RCAN_DEPTH_DATA', ROOT.parent / 'shared' / 'data'))
    if not folder.is_dir():
        pytest.skip('no real depth data: set RCAN_DEPTH_DATA')
    return folder


@pytest.fixture
def graph(tmp_path):
    from support.graph import Graph

    graph = Graph(tmp_path)
    yield graph
    graph.close()


@pytest.fixture
def cli(capsys):
    from rcan_depth.cli.main import main

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run
