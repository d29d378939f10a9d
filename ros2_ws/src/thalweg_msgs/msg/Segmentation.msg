# A segmenter's answer for one image, at the model's size, row by row.

std_msgs/Header header        # the image's
uint32 image_width
uint32 image_height

uint32 width
uint32 height
uint8[] classes               # water: 1 for water, else 0; spill: LADOS's numbers
uint8[] confidence            # in the class given, of 255
uint8[] waste                 # spill, optional: the confidence in litter where there is any, else 0
uint8[] water                 # spill, optional: 1 where there is water
string blind                  # why the image cannot be trusted; empty if it can
CameraMotion motion           # water: to check the mount and the course by
uint8 turns                   # water: quarter turns, beyond the stated ones, to stand it upright

uint8[] jpeg                  # spill: the image, as evidence, when it shows oil or litter
