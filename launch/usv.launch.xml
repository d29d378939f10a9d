<!-- A boat: ros2 launch thalweg_ros usv.launch.xml config:=boat.yaml -->
<launch>
  <include file="$(dirname)/nodes.launch.xml">
    <arg name="boat" value="true"/>
  </include>
</launch>
