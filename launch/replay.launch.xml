<!-- A bag through the nodes: ros2 launch thalweg_ros replay.launch.xml bag:=thalweg-demo/recording -->
<launch>
  <arg name="bag" description="A ROS 2 bag"/>
  <arg name="config" default="hero4-boat" description="The vehicle that recorded it"/>
  <arg name="boat" default="true" description="false for a drone's bag"/>
  <arg name="image" default="/thalweg/image/compressed" description="Image or CompressedImage"/>
  <arg name="gimbal" default="/mavros/mount_control/orientation" unless="$(var boat)"/>
  <arg name="height" default="/mavros/global_position/rel_alt" unless="$(var boat)"/>
  <arg name="log" default="replayed-spills.gpkg" description="Apart from the vehicle's own log"/>
  <arg name="rviz" default="true" description="Open RViz"/>
  <arg name="rate" default="1.0" description="Playback speed"/>
  <arg name="loop" default="false" description="Play the bag round and round"/>

  <include file="$(find-pkg-share thalweg_ros)/launch/nodes.launch.xml">
    <arg name="config" value="$(var config)"/>
    <arg name="boat" value="$(var boat)"/>
    <arg name="camera" value="false"/>
    <arg name="use_sim_time" value="true"/>
  </include>

  <let name="again" value="--loop" if="$(var loop)"/>
  <!-- An empty value would still be passed as an argument. -->
  <let name="again" value="--disable-keyboard-controls" unless="$(var loop)"/>
  <!-- The results in the bag move to /recorded, out of the way of the new ones. -->
  <executable output="screen"
    cmd="ros2 bag play $(var bag) --clock 100 --delay 5 --rate $(var rate) $(var again) --remap /thalweg/grid:=/recorded/grid /thalweg/scan:=/recorded/scan /thalweg/spills:=/recorded/spills /thalweg/markers:=/recorded/markers /thalweg/overlay:=/recorded/overlay /diagnostics:=/recorded/diagnostics"/>
</launch>
