<!-- What usv, uav and replay share. Launch one of those. -->
<launch>
  <arg name="config" description="A vehicle file, or the name of a preset"/>
  <arg name="boat" description="Whether to run the water segmenter and the grid"/>
  <arg name="camera" default="true" description="false if another driver publishes the images"/>
  <arg name="image" default="/thalweg/image" description="Image, CompressedImage, CompressedVideo or FFMPEGPacket"/>
  <arg name="camera_info" default="/thalweg/camera_info" description="If left as it is, the one beside the image topic is heard too"/>
  <arg name="fix" default="/mavros/global_position/global" description="NavSatFix, or none"/>
  <arg name="imu" default="/mavros/imu/data" description="Imu, or none"/>
  <arg name="odometry" default="none" description="Odometry, or none"/>
  <arg name="gimbal" default="none" description="Quaternion as MAVROS's mount_control sends it, or none"/>
  <arg name="height" default="none" description="Float64, metres above the take-off point, or none"/>
  <arg name="odom_frame" default="odom"/>
  <arg name="base_frame" default="base_link"/>
  <arg name="camera_frame" default="camera_optical_frame"/>
  <arg name="log" default="~/thalweg/spills.gpkg" description="The spill log; an existing one is added to"/>
  <arg name="together" default="false" description="Run all nodes in one process"/>
  <arg name="rviz" default="false" description="Open RViz"/>
  <arg name="record" default="false" description="Record a bag that can be replayed, in the current folder"/>
  <arg name="record_image" default="$(var image)/compressed" description="The image topic to record"/>
  <arg name="use_sim_time" default="false"/>

  <let name="share" value="$(find-pkg-share thalweg_ros)"/>
  <!-- Fast DDS's default shared memory is too small for one image, and drops them silently. -->
  <set_env name="FASTRTPS_DEFAULT_PROFILES_FILE"
           value="$(env FASTRTPS_DEFAULT_PROFILES_FILE '$(var share)/config/ros/fastdds.xml')"/>
  <!-- Keeps glibc from mapping fresh pages for every image. -->
  <set_env name="MALLOC_MMAP_THRESHOLD_" value="33554432"/>
  <set_env name="MALLOC_TRIM_THRESHOLD_" value="268435456"/>

  <group>
    <set_parameter name="config" value="$(var config)"/>
    <set_parameter name="start_camera" value="$(var camera)"/>
    <set_parameter name="image" value="$(var image)"/>
    <set_parameter name="camera_info" value="$(var camera_info)"/>
    <set_parameter name="fix" value="$(var fix)"/>
    <set_parameter name="imu" value="$(var imu)"/>
    <set_parameter name="odometry" value="$(var odometry)"/>
    <set_parameter name="gimbal" value="$(var gimbal)"/>
    <set_parameter name="height" value="$(var height)"/>
    <set_parameter name="odom_frame" value="$(var odom_frame)"/>
    <set_parameter name="base_frame" value="$(var base_frame)"/>
    <set_parameter name="camera_frame" value="$(var camera_frame)"/>
    <set_parameter name="log" value="$(var log)"/>
    <set_parameter name="use_sim_time" value="$(var use_sim_time)"/>

    <node if="$(var together)" pkg="thalweg_ros" exec="together" output="screen" respawn="true" respawn_delay="1"/>
    <group unless="$(var together)">
      <node if="$(var camera)" pkg="thalweg_ros" exec="camera" output="screen" respawn="true" respawn_delay="1"/>
      <node if="$(var boat)" pkg="thalweg_ros" exec="water" output="screen" respawn="true" respawn_delay="1"/>
      <node if="$(var boat)" pkg="thalweg_ros" exec="grid" output="screen" respawn="true" respawn_delay="1"/>
      <node pkg="thalweg_ros" exec="spill" output="screen" respawn="true" respawn_delay="1"/>
      <node pkg="thalweg_ros" exec="logger" output="screen" respawn="true" respawn_delay="1"/>
    </group>
  </group>

  <node if="$(var rviz)" pkg="rviz2" exec="rviz2"
        args="-d $(var share)/config/ros/thalweg.rviz -f $(var odom_frame)">
    <param name="use_sim_time" value="$(var use_sim_time)"/>
  </node>

  <!-- A pattern, because `none` is no topic. In one-minute files, as a power cut loses the last. -->
  <let name="recorded" value="^($(var record_image)|$(var camera_info)|.*/camera_info|$(var fix)|$(var imu)|$(var odometry)|$(var gimbal)|.*/gimbal_control/device/attitude_status|$(var height)|/tf|/tf_static|/diagnostics|/thalweg/(grid|scan|spills|markers))\$"/>
  <executable if="$(var record)" output="screen" respawn="true" respawn_delay="5"
    cmd="ros2 bag record --storage mcap --max-bag-duration 60 --regex $(var recorded)"/>
</launch>
