<!-- A drone: ros2 launch thalweg_ros uav.launch.xml config:=drone.yaml -->
<launch>
  <arg name="gimbal" default="/mavros/mount_control/orientation" description="Quaternion, or none for a fixed camera"/>
  <arg name="height" default="/mavros/global_position/rel_alt" description="Float64, metres above the take-off point, or none"/>
  <include file="$(dirname)/nodes.launch.xml">
    <arg name="boat" value="false"/>
  </include>
</launch>
