# For ros_gz_bridge's parameter_bridge. Each gz_topic_name must be the <topic> of your model.
- {ros_topic_name: clock, gz_topic_name: /clock, direction: GZ_TO_ROS,
   ros_type_name: rosgraph_msgs/msg/Clock, gz_type_name: gz.msgs.Clock}
- {ros_topic_name: depth/image, gz_topic_name: /camera/depth_image, direction: GZ_TO_ROS,
   ros_type_name: sensor_msgs/msg/Image, gz_type_name: gz.msgs.Image}
- {ros_topic_name: depth/camera_info, gz_topic_name: /camera/camera_info, direction: GZ_TO_ROS,
   ros_type_name: sensor_msgs/msg/CameraInfo, gz_type_name: gz.msgs.CameraInfo}
- {ros_topic_name: scan, gz_topic_name: /scan, direction: GZ_TO_ROS,
   ros_type_name: sensor_msgs/msg/LaserScan, gz_type_name: gz.msgs.LaserScan}
- {ros_topic_name: odom, gz_topic_name: /odom, direction: GZ_TO_ROS,
   ros_type_name: nav_msgs/msg/Odometry, gz_type_name: gz.msgs.Odometry}
- {ros_topic_name: cmd_vel_out, gz_topic_name: /cmd_vel, direction: ROS_TO_GZ,
   ros_type_name: geometry_msgs/msg/Twist, gz_type_name: gz.msgs.Twist}
