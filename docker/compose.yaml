# docker compose -f docker/compose.yaml up -d jetpack6
# THALWEG_DATA, on the host, holds vehicle.yaml, and keeps the spill log, bags, engines and ROS logs.

x-common: &common
  network_mode: host
  ipc: host  # images pass through /dev/shm
  # Fast DDS cannot open another user's shared memory, so this must be whoever runs MAVROS.
  user: ${THALWEG_USER:-1000:1000}
  group_add: [video]
  stop_signal: SIGINT

x-vehicle: &vehicle
  <<: *common
  runtime: nvidia
  restart: unless-stopped  # also after a reboot
  device_cgroup_rules: ["c 81:* rmw"]  # V4L2 cameras, even if plugged in later
  volumes:
    - ${THALWEG_DATA:-/var/lib/thalweg}:/data
    - /dev:/dev
    - /tmp/argus_socket:/tmp/argus_socket  # CSI cameras
  logging:
    driver: local
  command: >-
    ros2 launch thalweg_ros ${THALWEG_LAUNCH:-usv}.launch.xml
    config:=/data/vehicle.yaml log:=/data/spills.gpkg record:=${THALWEG_RECORD:-false}

services:
  jetpack6:
    <<: *vehicle
    profiles: [jetpack6]
    build:
      context: ..
      dockerfile: docker/Dockerfile
      args: {BASE: "nvcr.io/nvidia/l4t-jetpack:r36.4.0", DISTRO: humble, EXTRAS: "[cuda12]"}

  jetpack7:
    <<: *vehicle
    profiles: [jetpack7]
    build:
      context: ..
      dockerfile: docker/Dockerfile
      args: {BASE: "nvcr.io/nvidia/tensorrt:25.08-py3", DISTRO: jazzy, EXTRAS: "[cuda13]"}

  desktop:
    <<: *common
    profiles: [desktop]
    build:
      context: ..
      dockerfile: docker/Dockerfile
      args:
        BASE: "osrf/ros:${THALWEG_DISTRO:-jazzy}-desktop"
        DISTRO: "${THALWEG_DISTRO:-jazzy}"
        EXTRAS: "[autopilot]"
    environment: [DISPLAY]
    volumes:
      - ${THALWEG_DATA:-/var/lib/thalweg}:/data
      - /tmp/.X11-unix:/tmp/.X11-unix
    command: rviz2 -d /opt/thalweg/config/ros/thalweg.rviz
