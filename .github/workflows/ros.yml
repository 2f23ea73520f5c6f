# Builds and tests the package as a user would, with only what rosdep installs.
name: ROS

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: '17 4 * * 1'  # the distros keep changing, even while this package does not

permissions:
  contents: read

jobs:
  colcon:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        distro: [humble, jazzy, kilted, lyrical]
    container:
      image: ros:${{ matrix.distro }}-ros-base
      # Depth frames go through shared memory, and the tests end processes that need reaping.
      options: --shm-size 2g --init
    defaults:
      run:
        shell: bash
    env:
      DEBIAN_FRONTEND: noninteractive
    steps:
      - uses: actions/checkout@v4
        with:
          path: src/rcan_depth
      - name: Install the dependencies
        run: |
          apt-get update
          apt-get upgrade -y  # the image's ROS packages can be older than those that rosdep adds
          rosdep update --rosdistro "$ROS_DISTRO"
          rosdep install --from-paths src --ignore-src -y
      - name: Build
        run: |
          # shellcheck source=/dev/null
          source "/opt/ros/$ROS_DISTRO/setup.bash"
          colcon build
      - name: Test
        run: |
          source install/setup.bash
          colcon test --event-handlers console_direct+
          colcon test-result --verbose
