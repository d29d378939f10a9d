# Nav2 on Thalweg's grid. These sections replace those of the same names in your own file.
# Set robot_radius and the approach circle for your hull. docs/nav2.md explains the rest.

planner_server:
  ros__parameters:
    planner_plugins: [GridBased]
    GridBased:
      plugin: nav2_navfn_planner::NavfnPlanner  # on Humble: nav2_navfn_planner/NavfnPlanner
      allow_unknown: false
      tolerance: 1.0

global_costmap:
  global_costmap:
    ros__parameters:
      global_frame: odom  # the grid's own frame: StaticLayer ignores a rotated origin
      robot_base_frame: base_link
      robot_radius: 0.25
      transform_tolerance: 0.6
      rolling_window: true
      width: 40
      height: 40
      resolution: 0.2
      update_frequency: 5.0
      publish_frequency: 2.0
      track_unknown_space: true  # or unknown becomes free
      trinary_costmap: false  # or 1 to 99 become free
      use_maximum: false
      plugins: [water, heartbeat, inflation]
      water:
        plugin: nav2_costmap_2d::StaticLayer
        map_topic: /thalweg/grid
        map_subscribe_transient_local: true
        footprint_clearing_enabled: true  # the camera cannot see under the hull
      # Marks nothing. It makes the costmap out of date when the scan stops, which halts the
      # controller; StaticLayer alone would keep a dead node's last grid for ever.
      heartbeat:
        plugin: nav2_costmap_2d::ObstacleLayer
        footprint_clearing_enabled: false
        observation_sources: scan
        scan:
          topic: /thalweg/scan
          data_type: LaserScan
          marking: true
          clearing: false
          obstacle_max_range: 0.0
          expected_update_rate: 0.8  # seconds, despite the name
      inflation:
        plugin: nav2_costmap_2d::InflationLayer
        inflation_radius: 1.5
        cost_scaling_factor: 2.0
        inflate_around_unknown: false  # on, it would wall in the narrow strip at the bow

local_costmap:
  local_costmap:
    ros__parameters:
      global_frame: odom  # the grid's own frame: StaticLayer ignores a rotated origin
      robot_base_frame: base_link
      robot_radius: 0.25
      transform_tolerance: 0.6
      rolling_window: true
      width: 40
      height: 40
      resolution: 0.2
      update_frequency: 10.0
      publish_frequency: 2.0
      track_unknown_space: true  # or unknown becomes free
      trinary_costmap: false  # or 1 to 99 become free
      # The controllers drive through unknown cells. With no value read as unknown, -1 is lethal.
      unknown_cost_value: 254
      use_maximum: false
      plugins: [water, heartbeat, inflation]
      water:
        plugin: nav2_costmap_2d::StaticLayer
        map_topic: /thalweg/grid
        map_subscribe_transient_local: true
        footprint_clearing_enabled: true  # the camera cannot see under the hull
      # Marks nothing. It makes the costmap out of date when the scan stops, which halts the
      # controller; StaticLayer alone would keep a dead node's last grid for ever.
      heartbeat:
        plugin: nav2_costmap_2d::ObstacleLayer
        footprint_clearing_enabled: false
        observation_sources: scan
        scan:
          topic: /thalweg/scan
          data_type: LaserScan
          marking: true
          clearing: false
          obstacle_max_range: 0.0
          expected_update_rate: 0.8  # seconds, despite the name
      inflation:
        plugin: nav2_costmap_2d::InflationLayer
        inflation_radius: 1.5
        cost_scaling_factor: 2.0
        inflate_around_unknown: false  # on, it would wall in the narrow strip at the bow

collision_monitor:
  ros__parameters:
    base_frame_id: base_link
    odom_frame_id: odom
    cmd_vel_in_topic: cmd_vel_smoothed
    cmd_vel_out_topic: cmd_vel
    transform_tolerance: 0.3
    base_shift_correction: false  # it needs a transform newer than the last image
    source_timeout: 0.8  # counted from capture, so it must exceed the camera's latency
    stop_pub_timeout: 2.0
    polygons: [Approach]
    # A stop zone would also forbid backing away, and hold the boat beside a bank for good.
    Approach:
      type: circle
      radius: 0.4
      action_type: approach
      time_before_collision: 3.0
      simulation_time_step: 0.1
      min_points: 1
      max_points: 1  # Humble's limit; at 0 it never lets the boat move
    observation_sources: [scan]
    scan:
      type: scan
      topic: /thalweg/scan
