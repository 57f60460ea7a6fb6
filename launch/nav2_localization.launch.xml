<launch>
  <!-- In the place of nav2_bringup's localization_launch.py: the map server, and no AMCL. -->
  <arg name="site" description="The folder that `magloc map` wrote."/>
  <arg name="map" description="The occupancy map's YAML file, in the site's frame."/>
  <arg name="config" default="$(find-pkg-share magloc_ros)/config/nav2.yaml" description="A ROS parameter file."/>
  <arg name="use_sim_time" default="false" description="Take the time from /clock."/>

  <include file="$(dirname)/localize.launch.xml">
    <arg name="site" value="$(var site)"/>
    <arg name="config" value="$(var config)"/>
    <arg name="use_sim_time" value="$(var use_sim_time)"/>
  </include>

  <node pkg="nav2_map_server" exec="map_server" name="map_server" output="screen">
    <param name="yaml_filename" value="$(var map)" type="str"/>
    <param name="use_sim_time" value="$(var use_sim_time)"/>
  </node>
  <node pkg="nav2_lifecycle_manager" exec="lifecycle_manager" name="lifecycle_manager_localization" output="screen">
    <param from="$(var config)"/>
    <param name="use_sim_time" value="$(var use_sim_time)"/>
  </node>
</launch>
