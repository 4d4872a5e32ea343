<launch>
  <arg name="config" description="A config with a lights section."/>
  <arg name="output" default="/perception/traffic_light_recognition/judged/traffic_signals"
       description="Where Autoware's own arbiter published."/>
  <arg name="use_sim_time" default="false"/>

  <node pkg="mpdf_ros" exec="arbiter" name="arbiter" output="screen" respawn="true" respawn_delay="1.0">
    <param name="config" value="$(var config)" type="str"/>
    <param name="use_sim_time" value="$(var use_sim_time)"/>
    <remap from="~/lights" to="$(var output)"/>
  </node>
</launch>
