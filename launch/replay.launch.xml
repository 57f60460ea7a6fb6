<launch>
  <arg name="site" description="The folder that `magloc map` wrote."/>
  <arg name="recording" description="A recording in any format that magloc reads."/>
  <arg name="method" default="from_config" description="How fixes are made."/>
  <arg name="motion" default="from_config" description="site, steps or odometry."/>
  <arg name="config" default="$(find-pkg-share magloc_ros)/config/magloc.yaml" description="A ROS parameter file."/>
  <arg name="namespace" default="" description="The namespace of the nodes and their topics."/>
  <arg name="rate" default="1.0" description="Times real time, if the nodes keep up."/>
  <arg name="nodes" default="4" description="How many nodes the player waits for."/>

  <include file="$(dirname)/localize.launch.xml">
    <arg name="site" value="$(var site)"/>
    <arg name="method" value="$(var method)"/>
    <arg name="motion" value="$(var motion)"/>
    <arg name="config" value="$(var config)"/>
    <arg name="namespace" value="$(var namespace)"/>
    <arg name="use_sim_time" value="true"/>
    <arg name="reliable_sensors" value="true"/>
  </include>

  <node pkg="magloc_ros" exec="magloc" namespace="$(var namespace)" output="screen" on_exit="shutdown"
        args="play $(var recording) --rate $(var rate) --nodes $(var nodes)"/>
</launch>
