# TurtleBot 3 Waffle. The figures are from its published description; it has not been run on hardware.
#
#   ros2 launch rcan_depth turtlebot3_base.launch.py  # in place of turtlebot3_bringup's robot.launch.py
#   ros2 launch rcan_depth rcan_depth.launch.py camera:=none \
#       cmd_vel_in:=cmd_vel cmd_vel_out:=base/cmd_vel \
#       params_file:=$(ros2 pkg prefix --share rcan_depth)/config/robots/turtlebot3_waffle.yaml
#
# The first line moves the base to base/cmd_vel, so Nav2 and teleoperation reach it only through the gate.
# The base has no command timeout: if the gate is killed, it keeps its speed until the gate has respawned.
# So run the gate on the robot itself, and never across Wi-Fi.
#
# With these commands the robot uses only its lidar, which misses anything lower than 13 cm. turtlebot3_bringup starts
# no depth camera: realsense2_camera does not support the Waffle's R200, and a Waffle Pi has none.
# If you have put a RealSense D435 in the camera's place, give camera:=realsense in place of camera:=none.
/**:
  ros__parameters:
    preset: indoor
    robot_name: TurtleBot 3 Waffle
    input_stamped: true  # false on Humble
    output_stamped: true  # false on Humble
    max_linear_speed_mps: 0.26
    max_angular_speed_radps: 1.82
    robot:
      # As wide as the wheels. Nav2's radius of 0.15 m misses the tail.
      footprint: "[[0.069, 0.153], [-0.197, 0.153], [-0.197, -0.153], [0.069, -0.153]]"
      height_m: 0.15
    mount: {x_m: 0.064, y_m: -0.065, height_m: 0.104}  # of the depth camera, if there is one
    braking:
      deceleration_mps2: 1.0  # Nav2 allows it 2.5: measure yours
    sensors:
      lidar:
        kind: scan
        topic: scan
        timeout_s: 0.6  # it turns five times a second
        mount: {x_m: -0.064, height_m: 0.132}
