<launch>
  <arg name="folder" default="magloc-bridge" description="Where plans, walks and the site are kept."/>
  <arg name="listen" default="127.0.0.1" description="0.0.0.0 serves the network."/>
  <arg name="port" default="8765" description="Of the page and of Sensor Logger's push."/>
  <arg name="sensorserver" default="" description="HOST or HOST:PORT of a phone that runs SensorServer."/>
  <arg name="points" default="" description="A table of name,x,y, for annotations."/>
  <arg name="site" default="$(var folder)/site" description="The site on which phones are located."/>
  <arg name="localize" default="false" description="Also start the four nodes, for the first phone. The site must exist."/>
  <arg name="config" default="$(find-pkg-share magloc_ros)/config/magloc.yaml" description="A ROS parameter file."/>
  <arg name="namespace" default="" description="The namespace of the nodes and their topics."/>

  <node pkg="magloc_ros" exec="bridge" namespace="$(var namespace)" output="screen" on_exit="shutdown"
        args="$(var folder) --listen $(var listen) --port $(var port) --site $(var site) --config $(var config) --sensorserver=$(var sensorserver) --points=$(var points)"/>

  <include file="$(dirname)/localize.launch.xml" if="$(var localize)">
    <arg name="site" value="$(var site)"/>
    <arg name="config" value="$(var config)"/>
    <arg name="namespace" value="$(var namespace)"/>
  </include>
</launch>
