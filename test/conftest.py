import os
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

ROOT = Path(__file__).resolve().parents[1]
# These come from pip alone: rosdep has no key for them, or Ubuntu 22.04 has too old a version.
PIP_EXTRAS = {'av', 'matplotlib', 'playwright', 'rcan', 'rich', 'rosbags', 'shapely'}
_home = tempfile.TemporaryDirectory(prefix='rcan_depth_test_')


class SkipForMissingExtra:
    """An import hook that skips the test, or the test module, that imports a missing pip extra.

    It comes last in `sys.meta_path`, so Python asks it only about modules that are not installed.
    """

    @staticmethod
    def find_spec(name, path=None, target=None):
        __tracebackhide__ = True
        if name in PIP_EXTRAS:
            pytest.skip(f'needs the pip package {name}', allow_module_level=True)


def pytest_configure():
    # pytest's own `pythonpath` option is newer than Ubuntu 22.04's pytest 6.2.
    sys.path[:0] = [str(folder) for folder in (ROOT, ROOT / 'test', ROOT / 'benchmarks')]
    sys.meta_path.append(SkipForMissingExtra)
    isolate_from_real_robots()
    settings.register_profile(
        'seeded',
        derandomize=True,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
    settings.load_profile('seeded')


def isolate_from_real_robots():
    """Before anything imports rclpy: a test must never reach a real robot or its log."""
    from rcan_depth.bringup.environment import isolate

    isolated = isolate(os.environ) | {'ROS_HOME': _home.name, 'ROS_PYTHON_CHECK_FIELDS': '1'}
    isolated['PYTHONPATH'] = os.pathsep.join(filter(None, [str(ROOT), isolated.get('PYTHONPATH')]))
    os.environ.clear()
    os.environ.update(
        {k: v for k, v in isolated.items() if not k.startswith('RCAN_') or 'DEPTH' in k}
    )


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
