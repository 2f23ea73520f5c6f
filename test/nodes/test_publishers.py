import pytest

from rcan_depth.nodes.publishers import Publishers
from rcan_depth.nodes.wiring import large_frame_advice
from rcan_depth.sensors.health.senders import Senders


def numbered(life, sequence):
    return {'publication_sequence_number': sequence}


def identified(life, sequence):
    gid = {'implementation_identifier': 'rmw_cyclonedds_cpp', 'data': bytes([life] * 16)}
    return {'publication_sequence_number': None, 'publisher_gid': gid}


@pytest.mark.parametrize('info', [numbered, identified])
@pytest.mark.parametrize('lost_every', [1000, 7])
def test_a_respawned_driver_is_one_sender_for_all_of_each_life(info, lost_every):
    publishers, senders, now_s = Publishers(), Senders(timeout_s=0.5), 0.0
    for life, frames in enumerate([90, 150, 60, 300]):
        now_s += 2
        for sequence in range(1, frames):
            now_s += 1 / 30
            if sequence % lost_every:
                name = publishers.name('camera', info(life, sequence), now_s)
                assert (senders.hear(now_s, name), senders.why_in_doubt(now_s)) == (True, '')


@pytest.mark.parametrize('info', [numbered, identified])
def test_two_cameras_with_one_frame_id_are_told_apart(info):
    publishers = Publishers()
    names = [
        publishers.name('camera', info(camera, step + 500 * camera), step / 30)
        for step in range(1, 4)
        for camera in (0, 1)
    ]
    assert names == ['camera #1', 'camera #2'] * 3


@pytest.mark.parametrize(
    ('middleware', 'advice'),
    [
        ('rmw_fastrtps_cpp', 'Fast DDS profile'),
        ('rmw_cyclonedds_cpp', 'net.core.rmem_max'),
        ('rmw_zenoh_cpp', 'rmw_zenoh_cpp is set up for large messages'),
    ],
)
def test_the_advice_on_large_frames_fits_the_middleware(middleware, advice):
    assert advice in large_frame_advice(middleware)
