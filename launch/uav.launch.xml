<!-- A drone: ros2 launch thalweg_ros uav.launch.xml config:=drone.yaml -->
<launch>
  <arg name="config" description="A vehicle file, or the name of a preset"/>
  <arg name="gimbal" default="/mavros/mount_control/orientation" description="Quaternion, or none for a fixed camera"/>
  <arg name="height" default="/mavros/global_position/rel_alt" description="Float64, metres above the take-off point, or none"/>
  <include file="$(find-pkg-share thalweg_ros)/launch/nodes.launch.xml">
    <arg name="config" value="$(var config)"/>
    <arg name="boat" value="false"/>
  </include>
</launch>
