import dataclasses
import math

import pytest
from support.sensors import OPTICAL, link

from rcan_depth.errors import InputError
from rcan_depth.geometry import Mount
from rcan_depth.sensors.transforms import Tree
from rcan_depth.settings.shared import GeometrySettings


def tree_of(*links):
    tree = Tree()
    for each in links:
        tree.add(each, static=True)
    return tree


def mount(tree, frame, base='base_footprint', *, height_m=0.0, optical=False, stamp_ns=None):
    settings = GeometrySettings(base_frame=base, base_height_m=height_m)
    return tree.mount_of(settings, Mount(), frame, optical=optical, stamp_ns=stamp_ns)


URDF = [
    link('base_link', 'base_footprint', (0, 0, -0.1)),
    link('/base_link', '/camera', (-0.2, 0.05, 0.2), (3, 10, 150)),
    link('camera', 'camera_optical', rpy_deg=OPTICAL),
    link('base_link', 'laser', (0.1, 0, 0.1), (180, 0, 90)),
]


def test_a_chain_gives_the_mount_from_any_base():
    tree, expected = tree_of(*URDF), Mount(0.3, 10, 3, -0.2, 0.05, 150)
    assert mount(tree, 'camera_optical', optical=True) == expected
    assert mount(tree, '/camera', 'base_link', height_m=0.1) == expected
    upside_down = mount(tree, 'laser')
    assert (abs(upside_down.roll_deg), upside_down.yaw_deg) == (180, 90)
    assert not tree.wants_moving


def test_parameters_win_and_tf_is_off_without_a_base_frame():
    on = GeometrySettings(base_frame='base_link')
    assert Tree().mount_of(on, Mount(0.4), 'laser', optical=False) == Mount(0.4)
    off = dataclasses.replace(on, base_frame='')
    assert tree_of(*URDF).mount_of(off, Mount(), 'laser', optical=False) == Mount()


def test_a_static_link_that_is_sent_anew_replaces_the_old():
    tree = tree_of(*URDF)
    assert mount(tree, 'laser').x_m == 0.1
    tree.add(link('base_link', 'laser', (0.3, 0, 0)), static=True)
    assert mount(tree, 'laser').x_m == 0.3


def test_a_mast_is_taken_as_it_stood_at_the_stamp_and_not_for_ever():
    tree = tree_of(link('mast', 'laser'))
    for sec in (1, 2, 3):
        tree.add(link('base_footprint', 'mast', (0, 0, sec / 2), sec=sec), static=False)
    assert mount(tree, 'laser', stamp_ns=2_100_000_000).height_m == 1.0
    assert (mount(tree, 'laser').height_m, tree.wants_moving) == (1.5, True)
    with pytest.raises(InputError, match=r"link to 'mast' is 2\.0 s out of date"):
        mount(tree, 'laser', stamp_ns=5 * 10**9)


@pytest.mark.parametrize(
    ('links', 'cause'),
    [
        ([link('arm', 'eye')], "nothing links 'base_footprint' and 'arm'"),
        ([link('eye', 'arm'), link('arm', 'eye')], 'its own ancestor'),
        ([link('base_footprint', 'eye', (0, 0, -0.05), OPTICAL)], 'set base_height_m'),
        ([link('base_footprint', 'eye', (math.nan, 0, 0))], 'not a finite shift'),
        ([link('base_footprint', 'eye', (200, 0, 0), OPTICAL)], 'x_m must be a number from -5'),
        ([link('base_footprint', 'eye')], 'needs z forward'),
    ],
)
def test_what_gives_no_mount_names_both_frames(links, cause):
    with pytest.raises(InputError, match=f"from 'base_footprint' to 'eye': .*{cause}"):
        mount(tree_of(*links), 'eye', optical=True)


def test_only_a_switch_may_look_straight_down():
    tree, settings = Tree(), GeometrySettings(base_frame='base')
    tree.add(link('base', 'toe', (0.2, 0, 0.03), (0, 90, 0)), static=True)
    found = tree.mount_of(settings, Mount(), 'toe', optical=False, any_pitch=True)
    assert (found.x_m, found.height_m, found.pitch_deg) == (0.2, 0.03, 90)
    with pytest.raises(InputError, match='pitch_deg must be a number from -60 to 60'):
        tree.mount_of(settings, Mount(), 'toe', optical=False)
