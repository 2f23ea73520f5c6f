# Floor found in 4 of 4 frames. It fills 71% of the view and is flat to 2 mm (RMS).
# Nine frames in ten agree within 0.0 cm, 0.0 deg of pitch and 0.0 deg of roll.
# Fit: good.
# No camera_info: this holds only if the view is 87 deg.
/**:
  ros__parameters:
    mount:
      height_m: 0.250
      pitch_deg: 19.99
      roll_deg: 3.00
