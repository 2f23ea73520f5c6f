import pytest


@pytest.fixture
def bridge(graph):
    from support.graph import free_port
    from support.http import Client

    def start(parameters=None, env=None, token=None, remap=()):
        client = Client((parameters or {}).get('port') or free_port(), token)
        client.process = graph.start(
            'rcan_bridge', {'port': client.port, **(parameters or {})}, env=env, remap=remap
        )
        return client.wait_until_up()

    return start
