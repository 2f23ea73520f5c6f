"""What the map knows of each cell: the rows of its table."""

from rcan_depth.mapping.cells import Kind as Kind

NOBODY = -1


# Stored maps hold the rows before FINDER, in this order; those of the first format, before TOP.
KIND = 0
DRIFT = 1  # how far the robot's motion since the last hit may have displaced it
SENSOR_ID = 2  # the sensor that has it in view, or NOBODY
LOW = 3  # the height of its hit
FOUND_FROM = 4  # and the range
TOP = 5  # how high it surely reaches
SLACK = 6  # how far behind it its surface may really lie
PATIENCE = 7  # how many views may pass through it before it is gone
MISSES = 8  # how many have, since the last hit
COVERED = 9  # it came under the body when the outline grew
CUT = 10  # it may be taller than it showed
FINDER = 11  # the sensor of the last hit
HIT_S = 12
EXPIRES_S = 13  # +Inf for what is remembered
PROOF = 14  # that it is no dust; see `evidence.PROVEN`
ROWS = 15
