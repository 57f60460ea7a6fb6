# For the Conduit app on iOS, with Mounting set to Portrait. Its x axis is where the back camera
# looks, y is left, and z is the phone's top edge. A parameter file cannot remap topics, so run:
#
#   magloc run SITE --config conduit.yaml --ros-args \
#     -r imu/data:=/conduit/imu -r imu/mag:=/conduit/magnetic_field
/**:
  ros__parameters:
    mount.imu_rpy: [-1.5708, 1.5708, 0.0]
    mount.mag_rpy: [-1.5708, 1.5708, 0.0]
