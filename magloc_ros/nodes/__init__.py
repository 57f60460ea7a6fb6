"""The ROS 2 side: messages in, stages, messages out. Nothing else imports rclpy."""
