# depthai-ros 2. 400P brings the minimum range from 0.7 m to 0.35 m. Extended disparity would
# halve that, but this version of the driver overwrites that setting.
# Depth stays aligned to colour, because the driver publishes the colour camera's camera_info either way.
/**:
  ros__parameters:
    camera:
      i_pipeline_type: RGBD
      i_nn_type: none
      i_publish_tf_from_calibration: true  # publish TF under `oak`, without a robot_description
    left:
      i_resolution: 400P
    right:
      i_resolution: 400P
    rgb:
      i_isp_num: 1  # 640x360, which aligned depth follows
      i_isp_den: 3
      i_update_ros_base_time_on_ros_msg: true
    stereo:
      i_align_depth: true
      i_lr_check: true
      i_enable_threshold_filter: false  # it would erase all that is nearer than 0.4 m
      i_output_disparity: false
      i_low_bandwidth: false
      i_update_ros_base_time_on_ros_msg: true  # follow NTP on a board without a clock
