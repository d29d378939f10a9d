# GoPro HERO4 Black, 1440p Wide. The values are one camera's, from Gyroflow's lens_profiles (CC0).
# The centre differs by tens of pixels between units, so calibrate your own before you navigate.
camera_name: hero4_1440p_wide
image_width: 1920
image_height: 1440
camera_matrix:
  rows: 3
  cols: 3
  data: [846.1, 0, 927.5, 0, 848.7, 728.4, 0, 0, 1]
distortion_model: equidistant
distortion_coefficients:
  rows: 1
  cols: 4
  data: [0.04901, 0.01329, -0.00503, 0.00077]
