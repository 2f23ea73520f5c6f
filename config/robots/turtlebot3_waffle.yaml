# TurtleBot 3 Waffle. The figures are from its published description; it has not been run on hardware.
#
#   ros2 launch rcan_depth rcan_depth.launch.py params_file:=turtlebot3_waffle.yaml \
#       depth_topic:=camera/depth/image_raw cmd_vel_out:=cmd_vel
#
# A Waffle Pi has no depth camera.
/**:
  ros__parameters:
    preset: indoor
    robot_name: TurtleBot 3 Waffle
    input_stamped: true  # false on Humble
    output_stamped: true  # false on Humble
    max_linear_speed_mps: 0.26
    max_angular_speed_radps: 1.82
    robot:
      # Nav2's radius of 0.15 m misses the tail.
      footprint: "[[0.069, 0.133], [-0.197, 0.133], [-0.197, -0.133], [0.069, -0.133]]"
      height_m: 0.15
    camera_min_range_m: 0.2  # of a D435 at 480x270: give your camera's own
    mount: {x_m: 0.064, y_m: -0.065, height_m: 0.104}
    braking:
      deceleration_mps2: 1.0  # Nav2 allows it 2.5: measure yours
    sensors:
      lidar:
        kind: scan
        topic: scan
        timeout_s: 0.6  # it turns five times a second
        mount: {x_m: -0.064, height_m: 0.132}
