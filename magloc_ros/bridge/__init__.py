"""A live phone, and the web page for surveying and locating it. Nothing here needs ROS."""
