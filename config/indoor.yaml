# For a robot among people and furniture: all of mobile_base, and only what is in its path stops it.
/**:
  ros__parameters:
    min_obstacle_area_cm2: 5.0
    allow_retreat: true
    resume_needs_idle: true
    obstacle_stop: path
    braking:
      enabled: true
      slow_mps: 0.3
      learn: true
    floor:
      track: true
    incidents:
      enabled: true
