from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import LaserScan
from support.frames import thirds
from support.graph import Camera, values
from support.waiting import wait_for


def test_a_bridge_without_clients_dozes_and_its_first_answer_is_of_the_present(graph, bridge):
    client, camera = bridge({'depth_timeout_s': 0.4}), Camera(graph)
    graph.start('depth_zones')
    zones = graph.listen(LaserScan, 'depth/zones')
    heard = graph.listen(DiagnosticArray, '/diagnostics')

    def wait_until_it_dozes():
        def rates_hz():
            own = (array.status[0] for array in heard if 'rcan_bridge' in array.status[0].name)
            return [float(values(status)['rate_hz']) for status in own]

        heard.clear()
        wait_for(lambda: 0 < max(rates_hz()[-2:], default=0) < 1.5 and len(rates_hz()) > 1)
        heard.clear()
        wait_for(rates_hz)

    client.wait_for_json('/api/depth/obstacles', available=True)
    wait_until_it_dozes()
    camera.frame = thirds(500, 600, 700)
    wait_for(lambda: sum(message.ranges[0] < 1 for message in zones) > 1)
    assert client.get('/api/depth/obstacles').json['left_cm'] == 50

    wait_until_it_dozes()
    camera.frame = None
    wait_for(lambda: graph.node.get_clock().now().nanoseconds > stamp_ns(camera.stamps[-1]) + 7e8)
    assert not client.get('/api/depth/obstacles').json['available']


def test_only_a_client_that_asks_for_the_zones_makes_every_frame_be_measured(graph, bridge):
    client = bridge({})
    Camera(graph, period_s=0.02)
    for node in ('depth_zones', 'safety_gate'):
        graph.start(node, {'braking.enabled': True})
    heard = graph.listen(DiagnosticArray, '/diagnostics')

    def share_of_frames(route):
        """While it has a client, the bridge reports the rate at which zones reach it."""
        client.get(route)
        rates_hz = {
            array.status[0].name.partition(':')[0]: float(values(array.status[0])['rate_hz'])
            for array in list(heard)
        }
        zones_hz, frames_hz = (
            next((hz for name, hz in rates_hz.items() if name.endswith(node)), 0)
            for node in ('rcan_bridge', 'depth_zones')
        )
        return zones_hz / frames_hz if frames_hz > 20 else 0

    wait_for(lambda: share_of_frames('/api/depth/obstacles') > 0.8)
    wait_for(lambda: 0.1 < share_of_frames('/health') < 0.5)


def stamp_ns(stamp):
    return stamp.sec * 10**9 + stamp.nanosec
