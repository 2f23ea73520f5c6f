import pytest
from support.graph import free_port
from support.http import Client


@pytest.fixture
def bridge(graph):
    def start(parameters=None, env=None, token=None):
        client = Client((parameters or {}).get('port') or free_port(), token)
        client.process = graph.start(
            'rcan_bridge', {'port': client.port, **(parameters or {})}, env=env
        )
        return client.wait_until_up()

    return start
