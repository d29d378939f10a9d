# A GoPro HERO4 in 1440p Wide, level and half a metre above the water, as in ROSEBUD.
vehicle: boat
camera:
  calibration: lenses/hero4-1440p.yaml
  height_m: 0.5  # at the boat's deepest loading
  pitch_deg: 0   # positive looks down
