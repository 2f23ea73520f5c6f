# depthai-ros 2. 400P brings the minimum range from 0.7 m to 0.35 m. Extended disparity would
# halve that, but this version writes an earlier copy of the configuration over it.
# Depth stays aligned: unaligned, its camera_info would still be the colour camera's.
/**:
  ros__parameters:
    camera:
      i_pipeline_type: RGBD
      i_nn_type: none
      i_publish_tf_from_calibration: true  # its frames, under `oak`, with no robot_description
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
