# magloc where AMCL was. See docs/navigation.md.
/**:
  ros__parameters:
    motion: odometry
    global_frame_id: map
    transform_tolerance: 1.0
    # Nav2 waits for the transform from map to odom, and a search needs motion.
    # Give the dock's pose here, or an initial pose in RViz.
    set_initial_pose: false
    initial_pose: {x: 0.0, y: 0.0, yaw: 0.0}

lifecycle_manager_localization:
  ros__parameters:
    autostart: true
    node_names: [map_server]
