"""What is said of fields at the start."""

import pytest
from support.bench import gate_settings

from rcan_depth.errors import InputError
from rcan_depth.settings.live import is_stricter

TRAY = '[[0.28, 0.05], [0.28, -0.05], [0.2, -0.05], [0.2, 0.05]]'
DOCK = '[[0.6, 0.3], [0.6, -0.3], [0.2, -0.3], [0.2, 0.3]]'


def with_field(preset='indoor', name='f', **keys):
    return gate_settings(preset=preset, **{f'fields.{name}.{k}': v for k, v in keys.items()})


@pytest.mark.parametrize(
    ('keys', 'words'),
    [
        ({'radius_m': 1}, 'fields.f.action is missing'),
        ({'action': 'slowdown', 'radius_m': 1}, 'limit or stop or ignore or report'),
        ({'action': 'stop'}, 'fields.f needs a polygon or a radius_m'),
        ({'action': 'stop', 'radius_m': 1, 'polygon': TRAY}, 'has both'),
        ({'action': 'stop', 'polygon': '[[0, 0], [1, 1]]'}, r'fields.f.polygon .*3 to 64 corners'),
        ({'action': 'stop', 'polygon': '[[0,0],[1,1],[1,0],[0,1]]'}, r'fields.f.polygon .*cross'),
        ({'action': 'stop', 'polygon': '[[0,0],[50,0],[0,50]]'}, 'the unit is metres'),
        ({'action': 'limit', 'radius_m': 1}, 'limits nothing'),
        ({'action': 'report', 'radius_m': 1, 'speed_mps': 1}, 'only reports'),
        ({'action': 'ignore', 'radius_m': 1, 'moving_only': True}, 'only what moves'),
        ({'action': 'stop', 'radius_m': 1, 'name': 'a,b'}, 'needs a name'),
        ({'action': 'ignore', 'polygon': DOCK, 'enable': False}, 'did you mean fields.f.enabled'),
        ({'action': 'stop', 'radius_m': 1, 'preset': ''}, 'needs braking.enabled'),
    ],
)
def test_a_bad_field_is_refused_by_name(keys, words):
    with pytest.raises(InputError, match=words):
        with_field(**keys)


@pytest.mark.parametrize(
    ('keys', 'is_named'),
    [
        ({'polygon': TRAY}, False),
        ({'polygon': DOCK, 'speed_mps': 0.05}, False),
        ({'polygon': DOCK}, True),
        ({'polygon': DOCK, 'speed_mps': 1.0, 'enabled': False}, True),
        ({'radius_m': 0.29}, True),
        ({'radius_m': 3.0, 'speed_mps': 0.05}, True),
        ({'radius_m': 0.15, 'action': 'stop'}, True),
    ],
)
def test_a_field_that_switches_the_gate_off_or_does_nothing_is_named(keys, is_named):
    notes = with_field(**{'action': 'ignore'} | keys).start_notes()
    assert any('fields.f' in note for note in notes) == is_named


@pytest.mark.parametrize(
    ('action', 'parameter', 'stricter'),
    [
        ('ignore', 'fields.f.enabled', False),
        ('stop', 'braking.deceleration_mps2', 0.5),
        ('stop', 'braking.delay_s', 0.3),
        ('stop', 'braking.slow_mps', 0.1),
    ],
)
def test_which_way_is_stricter(action, parameter, stricter):
    old = with_field(action=action, polygon=DOCK)
    new = old.with_live_values({parameter: stricter})
    assert (is_stricter(parameter, old, new), is_stricter(parameter, new, old)) == (True, False)
