"""How fast the body may go among what is mapped and tracked. Pure: no ROS, I/O or clock."""
