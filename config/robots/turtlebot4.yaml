# TurtleBot 4. The figures are from its published description; it has not been run on hardware.
#
#   ros2 launch rcan_depth rcan_depth.launch.py \
#       depth_topic:=oakd/stereo/image_raw color_topic:=oakd/rgb/preview/image_raw \
#       cmd_vel_in:=cmd_vel cmd_vel_out:=cmd_vel_unstamped output_stamped:=false \
#       params_file:=$(ros2 pkg prefix --share rcan_depth)/config/robots/turtlebot4.yaml
#
# On Jazzy the base hears both cmd_vel and cmd_vel_unstamped. First delete the line of cmd_vel_stamped from
# turtlebot4_bringup's config/republisher.yaml: Nav2 and the joystick then reach it only through the gate.
# On Humble the base stays on cmd_vel. Remap Nav2 and the joystick to cmd_vel_in, and give cmd_vel_out:=cmd_vel.
# `rcan_depth check` names whatever still gets past. The base's own docking and reflexes always do.
#
# Its OAK ships with depth off. In the driver's file, set camera.i_pipeline_type to RGBD, and
# left.i_resolution and right.i_resolution to 400P; at 720P it sees nothing within 0.7 m.
/**:
  ros__parameters:
    preset: indoor
    robot_name: TurtleBot 4
    input_stamped: true  # false on Humble
    output_stamped: true  # false on Humble
    max_linear_speed_mps: 0.306
    max_angular_speed_radps: 1.9
    robot:
      radius_m: 0.189
      height_m: 0.36
    camera_min_range_m: 0.35
    mount: {x_m: -0.06, height_m: 0.244}
    agent:
      min_obstacle_m: 0.45  # from the camera, which sits 0.22 m behind the bumper
    braking:
      deceleration_mps2: 0.9  # a configured limit: measure yours
    sensors:
      lidar:
        kind: scan
        topic: scan
        mount: {x_m: -0.04, height_m: 0.193, yaw_deg: 90.0}
