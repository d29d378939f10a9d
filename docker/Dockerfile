# One recipe for three images; compose.yaml gives each its base and ROS distribution.
ARG BASE=osrf/ros:jazzy-desktop
FROM ${BASE}
ARG DISTRO=jazzy
ARG EXTRAS=""
ENV ROS_DISTRO=${DISTRO} DEBIAN_FRONTEND=noninteractive
SHELL ["/bin/bash", "-eo", "pipefail", "-c"]

# NVIDIA's images have no ROS.
RUN if [ ! -d /opt/ros/${DISTRO} ]; then \
      apt-get update && apt-get install -y --no-install-recommends ca-certificates curl && \
      curl -fsSL https://raw.githubusercontent.com/ros/rosdistro/master/ros.key \
        -o /usr/share/keyrings/ros.gpg && \
      . /etc/os-release && \
      echo "deb [signed-by=/usr/share/keyrings/ros.gpg] http://packages.ros.org/ros2/ubuntu $UBUNTU_CODENAME main" \
        > /etc/apt/sources.list.d/ros2.list; \
    fi && \
    apt-get update && apt-get install -y --no-install-recommends \
      build-essential cmake python3-colcon-common-extensions python3-venv \
      ros-${DISTRO}-ros-base ros-${DISTRO}-mavros-msgs ros-${DISTRO}-rosbag2-storage-mcap \
      gstreamer1.0-tools gstreamer1.0-plugins-base gstreamer1.0-plugins-good && \
    rm -rf /var/lib/apt/lists/*

WORKDIR /opt/thalweg
COPY . .
RUN source /opt/ros/${DISTRO}/setup.bash && cd ros2_ws && colcon build
# The system's packages supply TensorRT. ROS's messages were compiled against NumPy 1.
RUN python3 -m venv --system-site-packages venv && venv/bin/pip install --no-cache-dir ".${EXTRAS}" "numpy<2"

ENV PATH=/opt/thalweg/venv/bin:${PATH} HOME=/data THALWEG_CACHE=/data/engines ROS_LOG_DIR=/data/ros-logs
WORKDIR /data
ENTRYPOINT ["/bin/bash", "-c", "source /opt/thalweg/ros2_ws/install/setup.bash && exec \"$@\"", "--"]
CMD ["thalweg", "doctor"]
