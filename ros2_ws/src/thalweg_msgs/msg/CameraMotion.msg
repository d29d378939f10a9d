# How the camera moved between two recent images, as the banks in them show.

float64 start_s               # the two images' stamps
float64 end_s
float64[] start_from_end      # a rotation matrix, row by row; empty if there is no new motion
float64[] travel              # a unit vector in the first image's optical frame; empty if not known
bool is_awaited               # there have not yet been two images to compare
