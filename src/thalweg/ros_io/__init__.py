"""ROS messages to and from plain values, and bag writing. It needs no ROS."""
