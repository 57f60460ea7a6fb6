/**:
  ros__parameters:
    # How fixes are made.
    # Allowed: field, hlstm, multiscale, ensemble, lstm, dtw, maloc, pdr.
    method: "field"

    # Use hlstm, multiscale or ensemble as its paper has it.
    published: false

    # The floor that a start pose is on; empty means any floor.
    floor: ""

    # Hypotheses kept while tracking.
    # Allowed: 100 to 100000.
    particles: 1000

    # The most hypotheses kept while searching.
    # Allowed: 1000 to 1000000.
    search_particles: 60000

    # A factor on how long `magloc map` trains a network.
    # Allowed: 0.01 to 100.0.
    training_effort: 1.0

    # How much data `magloc map` trains the ensemble to read.
    # Allowed: 2 to 4.
    ensemble_seconds: 4

    # The same seed and input give the same output.
    # Allowed: 0 to 2147483647.
    seed: 0

    # How the direction of travel is found.
    # Allowed: learned, bilstm, lstm, quaternion, compass.
    heading: "learned"

    # What tells of motion: a walker's steps, wheel odometry, or whichever surveyed the site.
    # Allowed: site, steps, odometry.
    motion: "site"

    # The IMU's roll, pitch and yaw from a phone's axes, unless /tf_static has its mount.
    # Allowed: -6.3 to 6.3.
    mount.imu_rpy: [0.0, 0.0, 0.0]

    # The magnetometer's, from a phone's axes or a robot's base frame, likewise.
    # Allowed: -6.3 to 6.3.
    mount.mag_rpy: [0.0, 0.0, 0.0]

    # Metres forward and left from the base frame to the magnetometer, likewise.
    # Allowed: -10.0 to 10.0.
    mount.mag_xy: [0.0, 0.0]

    # Microtesla subtracted from the magnetometer, in its own axes.
    # Allowed: -5000.0 to 5000.0.
    calibration.hard_iron: [0.0, 0.0, 0.0]

    # The matrix, row by row, that then multiplies it.
    # Allowed: -10.0 to 10.0.
    calibration.soft_iron: [1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0]

    # The frame of the site.
    global_frame_id: "map"

    # Empty means that of a robot's odometry, or NAMESPACE/odom for a walker.
    odom_frame_id: ""

    # Empty means NAMESPACE/base_link. A robot's odometry names its own.
    base_frame_id: ""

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
