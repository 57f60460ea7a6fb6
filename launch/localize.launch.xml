<launch>
  <arg name="site" description="The folder that `magloc map` wrote."/>
  <arg name="method" default="from_config" description="How fixes are made."/>
  <arg name="motion" default="from_config" description="site, steps or odometry."/>
  <arg name="config" default="$(find-pkg-share magloc_ros)/config/magloc.yaml" description="A ROS parameter file."/>
  <arg name="namespace" default="" description="The namespace of the nodes and their topics."/>
  <arg name="use_sim_time" default="false" description="Take the time from /clock."/>
  <arg name="reliable_sensors" default="from_config" description="True for a replay."/>
  <arg name="respawn" default="false" description="Start a node again when it dies."/>

  <group>
    <push_ros_namespace namespace="$(var namespace)"/>
    <set_parameters_from_file filename="$(var config)"/>
    <set_parameter name="use_sim_time" value="$(var use_sim_time)"/>
    <set_parameter name="method" value="$(var method)" unless="$(equals $(var method) from_config)"/>
    <set_parameter name="motion" value="$(var motion)" unless="$(equals $(var motion) from_config)"/>
    <set_parameter name="reliable_sensors" value="$(var reliable_sensors)" unless="$(equals $(var reliable_sensors) from_config)"/>

    <node pkg="magloc_ros" exec="steps" output="screen" respawn="$(var respawn)" respawn_delay="1.0">
      <param name="site" value="$(var site)" type="str"/>
    </node>
    <node pkg="magloc_ros" exec="heading" output="screen" respawn="$(var respawn)" respawn_delay="1.0">
      <param name="site" value="$(var site)" type="str"/>
    </node>
    <node pkg="magloc_ros" exec="locator" output="screen" on_exit="shutdown" unless="$(var respawn)">
      <param name="site" value="$(var site)" type="str"/>
    </node>
    <node pkg="magloc_ros" exec="locator" output="screen" respawn="true" respawn_delay="1.0" if="$(var respawn)">
      <param name="site" value="$(var site)" type="str"/>
    </node>
    <node pkg="magloc_ros" exec="fusion" output="screen" respawn="$(var respawn)" respawn_delay="1.0">
      <param name="site" value="$(var site)" type="str"/>
    </node>
  </group>
</launch>
