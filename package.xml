<?xml version="1.0"?>
<package format="3">
  <name>mpdf_ros</name>
  <version>0.1.0</version>
  <description>Settles disagreements between a robot's sensors, by a deadline.</description>
  <maintainer email="maintainers@example.org">The mpdf_ros project</maintainer>
  <license>Apache-2.0</license>

  <!-- What the distributions lack, or have too old, comes from pip: see setup.py. -->
  <buildtool_depend>python3-setuptools</buildtool_depend>

  <!-- The compiled core includes its headers. -->
  <build_depend>python3-dev</build_depend>

  <exec_depend>builtin_interfaces</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>launch_xml</exec_depend>
  <exec_depend>lifecycle_msgs</exec_depend>
  <exec_depend>mpdf_msgs</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-pil</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>ros2run</exec_depend>
  <exec_depend>rosgraph_msgs</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>
  <exec_depend>visualization_msgs</exec_depend>

  <!-- bag.launch.xml plays a bag. Humble's default plugins lack MCAP. -->
  <exec_depend>ros2bag</exec_depend>
  <exec_depend>ros2service</exec_depend>
  <exec_depend>rosbag2_interfaces</exec_depend>
  <exec_depend>rosbag2_storage_default_plugins</exec_depend>
  <exec_depend>rosbag2_storage_mcap</exec_depend>

  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
