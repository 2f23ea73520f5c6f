# Build from the repository's root: docker build -f deploy/Dockerfile -t rcan_depth .
# The image has no camera driver and no rviz. Run those beside it.
ARG ROS_DISTRO=jazzy
FROM ros:${ROS_DISTRO}-ros-base
SHELL ["/bin/bash", "-c"]
WORKDIR /opt/robot_ws

COPY package.xml src/rcan_depth/
RUN apt-get update \
    && rosdep update --rosdistro "$ROS_DISTRO" \
    && DEBIAN_FRONTEND=noninteractive rosdep install --from-paths src --ignore-src -y \
        --dependency-types exec --skip-keys "rviz2 realsense2_camera depthai_ros_driver" \
    && rm -rf /var/lib/apt/lists/*

COPY . src/rcan_depth
RUN source "/opt/ros/$ROS_DISTRO/setup.bash" && colcon build --packages-select rcan_depth

ENV ROS_HOME=/var/lib/rcan_depth
# On SIGINT, launch ends the nodes in order. A gate that is killed instead starts latched.
STOPSIGNAL SIGINT
ENTRYPOINT ["/bin/bash", "-c", "source /opt/robot_ws/install/setup.bash && exec \"$@\"", "--"]
CMD ["ros2", "launch", "rcan_depth", "rcan_depth.launch.py", "params_file:=/etc/rcan_depth/robot.yaml"]
