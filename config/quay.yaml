# A camera fixed on a quay, watching for oil and floating waste, as at the Port of Palma.
# Copy this file and fill in where it stands. Until then, events have no position.
vehicle: quay
camera:
  horizontal_fov_deg: 70
  height_m: 4
  height_error_m: 0.5  # the tide
  pitch_deg: 30
# pose:
#   fixed_lat: 39.5600
#   fixed_lon: 2.6350
#   fixed_heading_deg: 180  # clockwise from true north
spills:
  rate_hz: 1
  waste: true
