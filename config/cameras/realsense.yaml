# The minimum range grows with the width: at 480 it is 0.2 m or less on a D415, D435 and D455.
# Native depth is used, since aligning it narrows the view and ties it to the colour stream.
/**:
  ros__parameters:
    depth_module.depth_profile: 480x270x30
    rgb_camera.color_profile: 640x480x30
    enable_infra1: false
    enable_infra2: false
    enable_gyro: false
    enable_accel: false
    align_depth.enable: false
    pointcloud.enable: false
    # These filters are off because they invent depth, delay it, or replace it with a colour image.
    hole_filling_filter.enable: false
    temporal_filter.enable: false
    colorizer.enable: false
