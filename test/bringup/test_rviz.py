import json

import pytest
from support.graph import Camera
from support.waiting import wait_for
from visualization_msgs.msg import MarkerArray

from rcan_depth.bringup.plan import make_plan
from rcan_depth.bringup.rviz import rviz_configuration

REAR_CAMERA = {'sensors.rear': {'kind': 'depth', 'topic': 'rear/image', 'mount.yaw_deg': 180.0}}


def plan_with(folder, parameters, **arguments):
    (file := folder / 'robot.yaml').write_text(json.dumps({'/**': {'ros__parameters': parameters}}))
    return make_plan({'params_file': str(file), 'bridge': 'false', **arguments})


def topics_shown(plan):
    displays = rviz_configuration(plan)['Visualization Manager']['Displays']
    return {display['Topic']['Value']: display for display in displays if 'Topic' in display}


@pytest.mark.parametrize(('base_frame', 'fixed_frame'), [('', 'base_link'), ('r1/base', 'r1/base')])
def test_the_displays_match_the_topics_and_the_markers_need_no_tf(graph, base_frame, fixed_frame):
    robot = REAR_CAMERA | {'base_frame': base_frame, 'mount.height_m': 0.3}
    plan = plan_with(graph.folder, robot)
    Camera(graph), Camera(graph, 'rear/image')
    for node, values in plan.parameters.items():
        graph.start(node.removesuffix('_rear'), values)
    options = rviz_configuration(plan)['Visualization Manager']['Global Options']
    assert (options['Fixed Frame'], len(topics_shown(plan))) == (fixed_frame, 5)
    for name, display in topics_shown(plan).items():
        [publisher] = wait_for(
            lambda name=name: graph.node.get_publishers_info_by_topic(f'/{name}')
        )
        assert publisher.topic_type.rpartition('/')[2] == display['Class'].rpartition('/')[2]
        qos, wanted = publisher.qos_profile, display['Topic']
        assert qos.reliability.name.title() == wanted['Reliability Policy']
        assert qos.durability.name.title() == wanted['Durability Policy']
        if name.endswith('markers'):
            headers = [
                each.header for each in wait_for(graph.listen(MarkerArray, name).copy)[0].markers
            ]
            assert {(each.frame_id, each.stamp.sec) for each in headers} == {(fixed_frame, 0)}


def test_a_robot_without_a_camera_gets_no_empty_panel(tmp_path):
    assert list(topics_shown(plan_with(tmp_path, {}, camera='none'))) == ['safety/markers']
