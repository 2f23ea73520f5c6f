# TurtleBot 4. The figures are from its published description; it has not been run on hardware.
#
#   ros2 launch rcan_depth rcan_depth.launch.py \
#       depth_topic:=oakd/stereo/image_raw color_topic:=oakd/rgb/preview/image_raw \
#       cmd_vel_in:=cmd_vel cmd_vel_out:=cmd_vel_unstamped output_stamped:=false \
#       params_file:=$(ros2 pkg prefix --share rcan_depth)/config/robots/turtlebot4.yaml
#
# On Jazzy the base subscribes to both cmd_vel and cmd_vel_unstamped. First delete the line of cmd_vel_stamped from
# turtlebot4_bringup's config/republisher.yaml: Nav2 and the joystick then reach it only through the gate.
# On Humble the base stays on cmd_vel. Remap Nav2 and the joystick to cmd_vel_in, and give cmd_vel_out:=cmd_vel.
# `rcan_depth check` lists the nodes that still bypass the gate. The base's own docking and reflexes always bypass it.
#
# Make three more changes on the robot, and then run turtlebot4-service-restart:
#
# 1. Its OAK ships with depth off. Set these in turtlebot4_bringup's config/oakd_pro.yaml, or oakd_lite.yaml on a Lite:
#
#      camera: {i_pipeline_type: RGBD}
#      left: {i_resolution: 400P}  # at 720P it sees nothing within 0.7 m
#      right: {i_resolution: 400P}
#      rgb: {i_isp_num: 1, i_isp_den: 3, i_width: 640, i_height: 360}  # depth takes this size, else 1280x720
#
# 2. The robot's own DDS profile has too little shared memory for depth frames, and drops them without a warning.
#    In /etc/turtlebot4/setup.bash, set FASTRTPS_DEFAULT_PROFILES_FILE to this package's config/fastdds.xml.
#
# 3. Set power_saver to false in turtlebot4_bringup's config/turtlebot4.yaml. Otherwise the robot turns its camera
#    and lidar off on the dock, and the gate holds it until they are on again.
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
