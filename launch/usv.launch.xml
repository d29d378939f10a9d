<!-- A boat: ros2 launch thalweg_ros usv.launch.xml config:=boat.yaml -->
<launch>
  <arg name="config" description="A vehicle file, or the name of a preset"/>
  <include file="$(find-pkg-share thalweg_ros)/launch/nodes.launch.xml">
    <arg name="config" value="$(var config)"/>
    <arg name="boat" value="true"/>
  </include>
</launch>
