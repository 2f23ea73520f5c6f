# TurtleBot 3 Burger. The figures are from its published description; it has not been run on hardware.
#
#   ros2 launch rcan_depth turtlebot3_base.launch.py  # in place of turtlebot3_bringup's robot.launch.py
#   ros2 launch rcan_depth rcan_depth.launch.py camera:=none \
#       cmd_vel_in:=cmd_vel cmd_vel_out:=base/cmd_vel \
#       params_file:=$(ros2 pkg prefix --share rcan_depth)/config/robots/turtlebot3_burger.yaml
#
# The first line moves the base to base/cmd_vel, so Nav2 and teleoperation reach it only through the gate.
# The base has no command timeout: if the gate is killed, it keeps its speed until the gate has respawned.
# So run the gate on the robot itself, and never across Wi-Fi.
/**:
  ros__parameters:
    preset: indoor
    robot_name: TurtleBot 3 Burger
    depth_enabled: false
    input_stamped: true  # false on Humble
    output_stamped: true  # false on Humble
    max_linear_speed_mps: 0.22
    max_angular_speed_radps: 2.84
    robot:
      # As wide as the wheels.
      footprint: "[[0.038, 0.089], [-0.102, 0.089], [-0.102, -0.089], [0.038, -0.089]]"
      height_m: 0.2
    braking:
      deceleration_mps2: 1.0  # Nav2 allows it 2.5: measure yours
    sensors:
      lidar:  # its only sensor, which misses all that is lower than 18 cm
        kind: scan
        topic: scan
        timeout_s: 0.6  # it turns five times a second
        camera_min_range_m: 0.16  # of the LDS-02, whose driver claims 0
        mount: {x_m: -0.032, height_m: 0.182}
