"""The two bases in SDF: a skid-steered one, and a car whose origin is its rear axle."""

import math

WHEELBASE_M = 0.3
STEER_RADPS = 1.0
_STEERING_LIMIT = 0.6  # Gazebo's tightest radius is the wheelbase over the sine of this
MAX_STEER_RAD = math.atan(math.sin(_STEERING_LIMIT))
_SIDES = (('left', 0.145), ('right', -0.145))

_INERTIA = """<inertial><mass>0.5</mass>
  <inertia><ixx>0.001</ixx><iyy>0.001</iyy><izz>0.002</izz></inertia></inertial>"""
_WHEEL = """<link name="{name}_wheel"><pose>{x_m} {y_m} 0.08 -1.5708 0 0</pose>{inertia}
  <collision name="tyre"><geometry><sphere><radius>0.08</radius></sphere></geometry>
    <surface><friction>
      <ode><mu>{grip}</mu><mu2>1</mu2><fdir1>0 0 1</fdir1></ode>
    </friction></surface>
  </collision>
</link>
<joint name="{name}" type="revolute">
  <parent>{parent}</parent><child>{name}_wheel</child><axis><xyz>0 0 1</xyz></axis>
</joint>"""
_KNUCKLE = """<link name="{side}_knuckle"><pose>{x_m} {y_m} 0.08 0 0 0</pose>{inertia}</link>
<joint name="{side}_steering" type="revolute">
  <parent>base_link</parent><child>{side}_knuckle</child>
  <axis><xyz>0 0 1</xyz>
    <limit><lower>-0.8</lower><upper>0.8</upper><velocity>{rate}</velocity><effort>50</effort></limit>
  </axis>
</joint>"""
_COMMON = """<wheel_separation>0.29</wheel_separation><wheel_radius>0.08</wheel_radius>
  <topic>cmd_vel</topic><odom_topic>odom</odom_topic>
  <odom_publish_frequency>50</odom_publish_frequency>"""
_DIFF_DRIVE = f"""<plugin filename="gz-sim-diff-drive-system" name="gz::sim::systems::DiffDrive">
  <left_joint>front_left</left_joint><left_joint>rear_left</left_joint>
  <right_joint>front_right</right_joint><right_joint>rear_right</right_joint>
  <max_linear_acceleration>2</max_linear_acceleration>
  <min_linear_acceleration>-2</min_linear_acceleration>
  <max_angular_acceleration>6</max_angular_acceleration>
  <min_angular_acceleration>-6</min_angular_acceleration>
  {_COMMON}
</plugin>"""
_ACKERMANN = f"""<plugin filename="gz-sim-ackermann-steering-system"
    name="gz::sim::systems::AckermannSteering">
  <left_joint>rear_left</left_joint><right_joint>rear_right</right_joint>
  <left_steering_joint>left_steering</left_steering_joint>
  <right_steering_joint>right_steering</right_steering_joint>
  <wheel_base>{WHEELBASE_M}</wheel_base><kingpin_width>0.29</kingpin_width>
  <steering_limit>{_STEERING_LIMIT}</steering_limit><steer_p_gain>30</steer_p_gain>
  <max_acceleration>2</max_acceleration><min_acceleration>-2</min_acceleration>
  {_COMMON}
</plugin>"""


def skid_steered() -> str:
    """Return four fixed wheels that slide sideways, and their drive."""
    wheels = [
        _wheel(f'{end}_{side}', x_m, y_m, grip=0.5)
        for end, x_m in (('front', 0.13), ('rear', -0.13))
        for side, y_m in _SIDES
    ]
    return '\n'.join([*wheels, _DIFF_DRIVE])


def car() -> str:
    """Return two driven wheels and two steered ones, and their drive."""
    parts = []
    for side, y_m in _SIDES:
        place = {'x_m': WHEELBASE_M, 'y_m': y_m}
        parts += [
            _wheel(f'rear_{side}', 0, y_m),
            _KNUCKLE.format(side=side, rate=STEER_RADPS, inertia=_INERTIA, **place),
            _wheel(f'front_{side}', **place, parent=f'{side}_knuckle'),
        ]
    return '\n'.join([*parts, _ACKERMANN])


def _wheel(name: str, x_m: float, y_m: float, grip: float = 1, parent: str = 'base_link') -> str:
    return _WHEEL.format(name=name, x_m=x_m, y_m=y_m, grip=grip, parent=parent, inertia=_INERTIA)
