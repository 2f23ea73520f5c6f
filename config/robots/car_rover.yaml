# A car-like rover of about 1:5 scale, with a camera on its nose and a lidar on top. The figures are an example: measure yours.
#
#   ros2 launch rcan_depth rcan_depth.launch.py camera:=realsense \
#       cmd_vel_in:=cmd_vel cmd_vel_out:=/ackermann_steering_controller/reference \
#       params_file:=$(ros2 pkg prefix --share rcan_depth)/config/robots/car_rover.yaml
#
# All lengths count from the middle of the rear axle, and odometry must be that point's.
# Remap the controller's odometry to odom.
/**:
  ros__parameters:
    preset: indoor
    robot_name: Car-like rover
    output_stamped: true  # ros2_control's steering controllers take TwistStamped
    max_linear_speed_mps: 1.5
    robot:
      footprint: "[[0.62, 0.2], [-0.12, 0.2], [-0.12, -0.2], [0.62, -0.2]]"
      height_m: 0.4
      wheelbase_m: 0.5
      max_steer_deg: 25.0
      steer_rate_degps: 60.0  # with the robot's weight on the wheels, and at rest
      min_speed_mps: 0.0  # a sensorless motor needs about 0.35
    mount: {x_m: 0.6, height_m: 0.25, pitch_deg: 10.0}
    braking:
      deceleration_mps2: 1.0  # many speed controllers only coast at a zero command
    sensors:
      lidar:
        kind: scan
        topic: scan
        mount: {x_m: 0.25, height_m: 0.35}
