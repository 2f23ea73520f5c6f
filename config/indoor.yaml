# For a robot among people and furniture: like mobile_base, but only obstacles in the robot's path stop it.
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
