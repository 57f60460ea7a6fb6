"""An ordinary rclpy subscriber to the two sensors that does nothing, on the nodes' executor."""

import sys

from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Imu, MagneticField

from magloc_ros.nodes.pacing import Echo
from magloc_ros.nodes.process import StopRequest
from magloc_ros.nodes.runtime import running

if __name__ == "__main__":
    with running("empty", sys.argv[1:], StopRequest()) as ros:
        for message, topic in ((Imu, "imu/data"), (MagneticField, "imu/mag")):
            ros.node.create_subscription(message, topic, lambda _: None, qos_profile_sensor_data)
        Echo(ros.node)  # to be found; no ticks come
        ros.serve()
