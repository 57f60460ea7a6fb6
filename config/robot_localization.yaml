# magloc as the absolute source of robot_localization's map filter. See docs/navigation.md.
/**:
  ros__parameters:
    motion: odometry
    tf_broadcast: false  # the filter below sends map to odom

ekf_map:
  ros__parameters:
    frequency: 30.0
    two_d_mode: true
    map_frame: map
    odom_frame: odom
    base_link_frame: base_link
    world_frame: map

    # Each list is x, y, z, roll, pitch, yaw, then their rates, then three accelerations.
    odom0: odom
    odom0_config: [false, false, false, false, false, false,
                   true, true, false, false, false, true,
                   false, false, false]
    pose0: magloc/pose
    pose0_config: [true, true, false, false, false, true,
                   false, false, false, false, false, false,
                   false, false, false]
    pose0_differential: false
