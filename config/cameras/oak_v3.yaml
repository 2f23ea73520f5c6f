# depthai-ros 3. 640x400 with extended disparity brings the minimum range to 0.2 m.
/**:
  ros__parameters:
    driver:
      i_publish_tf_from_calibration: true  # publish TF under `oak`, without a robot_description
    pipeline_gen:
      i_pipeline_type: RGBD
      i_nn_type: none
    rgb:
      i_update_ros_base_time_on_ros_msg: true
    stereo:
      i_aligned: true
      i_width: 640
      i_height: 400
      i_extended_disp: true
      i_subpixel: false  # not known to work together with extended disparity on every device
      i_lr_check: true
      i_enable_threshold_filter: false  # it would erase all that is nearer than 0.4 m
      i_output_disparity: false
      i_low_bandwidth: false
      i_update_ros_base_time_on_ros_msg: true  # follow NTP on a board without a clock
