# docs/fleets.md says what this needs on the host.
services:
  rcan_depth:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    command:
      - ros2
      - launch
      - rcan_depth
      - rcan_depth.launch.py
      - params_file:=/etc/rcan_depth/robot.yaml
      - cmd_vel_in:=/cmd_vel
      - cmd_vel_out:=/base/cmd_vel
      - depth_topic:=/camera/camera/depth/image_rect_raw
    # Depth frames come through shared memory. For that, the container needs the host's network and
    # /dev/shm, and the user that runs the camera's driver.
    network_mode: host
    ipc: host
    user: ${ROBOT_UID:-1000}:${ROBOT_GID:-1000}
    env_file: /etc/rcan_depth/environment
    environment:
      # The runtime folder is then under the host's /dev/shm, where the map of nearby obstacles
      # outlives the container.
      XDG_RUNTIME_DIR: /dev/shm
    volumes:
      - /etc/rcan_depth:/etc/rcan_depth:ro
      - /var/lib/rcan_depth:/var/lib/rcan_depth
    init: true
    restart: unless-stopped
    stop_grace_period: 20s
    healthcheck:
      test:
        - CMD
        - python3
        - -c
        - import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/ready', timeout=3)
      interval: 15s
      start_period: 30s
