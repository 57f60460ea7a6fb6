/**:
  ros__parameters:
    # How fixes are made.
    # Allowed: field, pdr.
    method: "field"

    # The floor that a start pose is on; empty means any floor.
    floor: ""

    # Hypotheses kept while tracking.
    # Allowed: 100 to 100000.
    particles: 1000

    # The most hypotheses kept while searching.
    # Allowed: 1000 to 1000000.
    search_particles: 60000

    # The same seed and input give the same output.
    # Allowed: 0 to 2147483647.
    seed: 0

    # How the direction of travel is found.
    # Allowed: learned, bilstm, lstm, quaternion, compass.
    heading: "learned"

    # The frame of the site.
    global_frame_id: "map"

    # The frame of the steps or the wheel odometry.
    odom_frame_id: "odom"

    # The frame of the walker or robot.
    base_frame_id: "base_link"

    # Whether to publish on /tf.
    tf_broadcast: true

    # Seconds by which the transform from map to odom is dated ahead.
    # Allowed: 0.0 to 10.0.
    transform_tolerance: 1.0

    # Start at initial_pose instead of searching the site.
    set_initial_pose: false

    # The start's x in metres.
    initial_pose.x: 0.0

    # The start's y in metres.
    initial_pose.y: 0.0

    # The start's direction of travel, in radians counter-clockwise from the site's x axis.
    # Allowed: -6.3 to 6.3.
    initial_pose.yaw: 0.0

    # False starts from x and y alone.
    initial_pose.yaw_known: true

    # Subscribe to sensors reliably, for a replay. Best-effort drivers then go unheard.
    reliable_sensors: false
