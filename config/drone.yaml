# A camera drone looking straight down from 40 m, with the top of the image towards its nose.
# A height or gimbal angle in the recording takes the place of the one here.
vehicle: drone
camera:
  horizontal_fov_deg: 72  # a 24 mm equivalent lens
  height_m: 40
  height_error_m: 3
  pitch_deg: 90
  on_gimbal: true
pose:
  faces_its_course: true  # set false unless it flies nose first
  course_error_deg: 25
  tilt_error_deg: 2
  unmeasured_tilt_deg: 3
  unmeasured_height_error_m: 80  # up to the usual ceiling of 120 m; lower it if you know the height
