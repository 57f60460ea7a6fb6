<launch>
  <arg name="folder" default="magloc-bridge" description="Where plans, walks and the site are kept."/>
  <arg name="listen" default="127.0.0.1" description="0.0.0.0 serves the network."/>
  <arg name="port" default="8765" description="Of the page and of Sensor Logger's push."/>
  <arg name="site" default="none" description="A site, on which the four nodes then locate the first phone."/>
  <arg name="config" default="$(find-pkg-share magloc_ros)/config/magloc.yaml" description="A ROS parameter file."/>
  <arg name="namespace" default="" description="The namespace of the nodes and their topics."/>
  <arg name="options" default="" description="More options for `magloc bridge`."/>

  <node pkg="magloc_ros" exec="bridge" namespace="$(var namespace)" output="screen" on_exit="shutdown"
        args="$(var folder) --listen $(var listen) --port $(var port) --config $(var config) $(var options)"/>

  <include file="$(dirname)/localize.launch.xml" unless="$(equals $(var site) none)">
    <arg name="site" value="$(var site)"/>
    <arg name="config" value="$(var config)"/>
    <arg name="namespace" value="$(var namespace)"/>
  </include>
</launch>
