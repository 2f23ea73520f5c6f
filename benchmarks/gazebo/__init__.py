"""BARN's worlds in Gazebo, with the real nodes over DDS."""
