import math

import cv2
import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, LaserScan, Range
from support.frames import image_fields, png, render, rvl, thirds
from support.graph import Camera, values
from support.waiting import wait_for
from visualization_msgs.msg import MarkerArray

from rcan_depth import Zones
from rcan_depth.geometry import Mount

SCENE = thirds(450, 820, 380)


def wait_for_zones(graph, *cm):
    heard = graph.listen(LaserScan, 'depth/zones')
    start = len(heard)
    return wait_for(
        lambda: next(
            (m for m in heard[start:] if tuple(Zones.from_message(m).cm.values())[:3] == cm), None
        )
    )


@pytest.mark.parametrize('reliable', [False, True])
def test_zones_are_three_beams_with_the_frames_stamp(graph, reliable):
    camera = Camera(graph, reliable=reliable)
    camera.frame = SCENE
    node = graph.start('depth_zones')
    zones = wait_for_zones(graph, 45, 82, 38)
    assert zones.header.stamp in camera.stamps
    assert zones.header.frame_id == 'depth_zones'
    assert list(zones.intensities) == [1, 1, 1]
    assert (zones.angle_min, zones.angle_increment) == pytest.approx(
        (math.radians(29), -math.radians(29))
    )
    camera.frame = image_fields(
        thirds(1.0, -np.inf, np.inf, np.float32), '32FC1', 3, big_endian=True
    )
    assert list(wait_for_zones(graph, 100, 0, 1000).ranges) == [1, -math.inf, 10]
    assert (node.end(), 'Traceback' in node.output) == (0, False)


def test_bad_frames_are_named_and_the_next_good_one_works(graph):
    camera, good = Camera(graph), image_fields(SCENE, '16UC1')
    node = graph.start('depth_zones')
    for frame, cause in (
        (good | {'encoding': 'rgb8'}, "'rgb8' is not depth"),
        (good | {'data': b''}, 'the data is short'),
        (image_fields(SCENE[:, :2], '16UC1'), 'width of 2'),
        (image_fields(SCENE.astype(np.float32), '32FC1'), 'depth_scale'),
    ):
        camera.frame = frame
        assert cause in values(graph.wait_for_diagnosis('depth_zones', cause))['last_error']
    camera.frame = thirds(500, 600, 700, shape=(100, 50))
    wait_for_zones(graph, 50, 60, 70)
    assert 'is not depth' in node.output


def test_compressed_depth_and_colour_follow_their_remapped_base_topics(graph):
    depth = Camera(graph, 'front/depth/compressedDepth', CompressedImage)
    color = Camera(graph, 'front/rgb/compressed', CompressedImage)
    depth.frame = {'format': '16UC1; compressedDepth', 'data': b'x' * 12 + png(SCENE)}
    color.frame = {'format': 'png', 'data': png(np.full((96, 120, 3), 100, np.uint8))}
    transports = {'depth_transport': 'compressedDepth', 'color_transport': 'compressed'}
    graph.start(
        'depth_zones', transports, remap=['depth/image:=front/depth', 'color/image:=front/rgb']
    )
    wait_for_zones(graph, 45, 82, 38)
    depth.frame = {'format': '16UC1; compressedDepth rvl', 'data': bytes(12) + rvl(SCENE * 2)}
    wait_for_zones(graph, 90, 164, 76)
    overlays = graph.listen(Image, 'depth/overlay')
    wait_for(lambda: overlays and overlays[-1].width == 120)


def test_the_overlay_comes_without_colour_and_takes_it_only_while_watched(graph):
    camera, color = Camera(graph), Camera(graph, 'color/image')
    camera.frame, color.frame = thirds(200, 0, 4000), None
    graph.start('depth_zones')
    wait_for_zones(graph, 20, None, 400)
    assert color.publisher.get_subscription_count() == 0

    raw = []
    watcher = graph.node.create_subscription(Image, 'depth/overlay', raw.append, 1)
    wait_for(lambda: raw)
    assert (raw[0].encoding, list(raw[0].data[:3])) == ('bgr8', [0, 0, 128])
    assert raw[0].header.stamp in camera.stamps
    color.frame = image_fields(np.full((24, 30, 3), 100, np.uint8), 'rgb8')
    wait_for(lambda: raw[-1].width == 30 and list(raw[-1].data[:3]) == [55, 55, 113])
    assert float(values(graph.wait_for_diagnosis('depth_zones', ''))['overlay_rate_hz']) == 10

    graph.node.destroy_subscription(watcher)
    wait_for(lambda: color.publisher.get_subscription_count() == 0)
    jpegs = graph.listen(CompressedImage, 'depth/overlay/compressed')
    wait_for(
        lambda: jpegs and cv2.imdecode(np.frombuffer(jpegs[-1].data, np.uint8), 1).shape[1] == 30
    )


def test_nearest_is_finite_and_withheld_while_blind(graph):
    camera = Camera(graph)
    camera.frame = image_fields(thirds(1.0, -np.inf, np.inf, np.float32), '32FC1')
    nearest = graph.listen(Range, 'depth/nearest')
    graph.start('depth_zones')
    first = wait_for(lambda: nearest)[0]
    assert first.min_range <= first.range < 0.02
    camera.frame = thirds(0, 700, 700)
    wait_for_zones(graph, None, 70, 70)
    camera.frame = thirds(900, 900, 900)
    wait_for(lambda: nearest[-1].range > 0.8)
    assert not any(0.6 < message.range < 0.8 for message in nearest)


def test_the_scan_uses_camera_info(graph):
    Camera(graph)
    publisher = graph.advertise(CameraInfo, 'depth/camera_info')
    info = CameraInfo(width=60, height=48, k=[60.0, 0.0, 29.5, 0.0, 60.0, 23.5, 0.0, 0.0, 1.0])
    graph.repeat(lambda: publisher.publish(info))
    scans = graph.listen(LaserScan, 'depth/scan')
    graph.start('depth_zones')
    scan = wait_for(lambda: scans and scans[-1].angle_max < 0.5 and scans[-1])
    bearings = scan.angle_min + scan.angle_increment * np.arange(len(scan.ranges))
    assert (bearings[0], bearings[-1]) == pytest.approx((-0.457, scan.angle_max), abs=0.001)
    np.testing.assert_allclose(scan.ranges, 2 / np.cos(bearings), atol=0.02)


def test_markers_show_each_zone_against_the_gates_threshold_and_expire(graph):
    Camera(graph).frame = thirds(0, 700, 350)
    heard = graph.listen(MarkerArray, 'depth/markers')
    graph.start('depth_zones')
    graph.start('safety_gate', {'agent.min_obstacle_m': 0.4})
    markers = wait_for(
        lambda: heard and heard[-1].markers[-1].points[0].x == 0.4 and heard[-1]
    ).markers
    assert [m.text for m in markers if m.ns == 'labels'] == [
        'left\nblind',
        'center\n70 cm',
        'right\n35 cm',
    ]
    blind, near, stop = (m for m in markers if m.ns == 'zones')
    assert blind.color.r == blind.color.b
    assert near.color.g > 0.5 > stop.color.g
    assert (stop.points[1].x, stop.points[1].y < 0) == (0.35, True)
    assert {m.lifetime.sec for m in markers} == {5}


def test_a_wrong_topic_and_a_silent_publisher_get_different_diagnoses(graph):
    Camera(graph, 'camera/depth_raw')
    graph.start('depth_zones')
    status = graph.wait_for_diagnosis('depth_zones', 'image topics seen: /camera/depth_raw')
    assert status.level == DiagnosticStatus.ERROR
    graph.advertise(Image, 'depth/image')
    graph.wait_for_diagnosis('depth_zones', '/probe publishes /depth/image, but no frames arrive')


def test_an_uncalibrated_node_that_sees_floor_says_to_calibrate_and_that_works_live(graph):
    Camera(graph).frame = render([], Mount(0.35, 12))
    graph.start('depth_zones')
    graph.wait_for_diagnosis('depth_zones', 'rcan_depth calibrate')
    tool = graph.tool('calibrate', '--topic', '/depth/image')
    assert tool.wait() == 0
    assert 'height_m: 0.350\n      pitch_deg: 12.00' in tool.output


def test_the_level_frame_is_broadcast_inside_and_outside_the_namespace(graph):
    tf2 = pytest.importorskip('tf2_msgs.msg')
    Camera(graph, '/r1/depth/image')
    graph.start('depth_zones', remap=['__ns:=/r1'])
    for topic in ('/tf_static', '/r1/tf_static'):
        heard = graph.listen(tf2.TFMessage, topic, latched=True)
        [link] = wait_for(heard.copy)[0].transforms
        assert (link.header.frame_id, link.child_frame_id) == ('camera_optical', 'depth_zones')
