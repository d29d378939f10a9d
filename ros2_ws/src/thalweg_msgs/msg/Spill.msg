# One spill event. It is sent again, under the same id, each time it changes.

std_msgs/Header header        # stamp: the frame in which it was last seen
uint32 id                     # its fid in the spill log
uint32[] replaces             # earlier events that turned out to be part of this one

string kind                   # oil, sheen, emulsion or waste
float32 confidence            # 0 to 1
float32 area_m2               # NaN if unknown
builtin_interfaces/Time first_seen

string placement              # outline, vehicle (only the vehicle's place is known) or none
float64 latitude              # WGS 84 degrees; NaN with no fix
float64 longitude
float32 uncertainty_m         # NaN with no fix
string heading_source         # imu, gimbal, course or fixed; empty without an outline
string geometry_wkt           # longitude then latitude; empty with no fix
