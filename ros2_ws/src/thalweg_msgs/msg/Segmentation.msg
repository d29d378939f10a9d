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
bool is_borrowed              # made with an earlier image's context, so it may miss what is new

uint8[] jpeg                  # the image: as evidence when it shows oil or litter; for water, a few a second
