# Settings that a real mobile robot needs in addition to RCAN §12.
# The floor is removed, and drops are found, once mount.height_m is known: `rcan_depth calibrate` finds it.
/**:
  ros__parameters:
    min_obstacle_area_cm2: 5.0
    allow_retreat: true
    resume_needs_idle: true
    braking:
      enabled: true
    floor:
      track: true
