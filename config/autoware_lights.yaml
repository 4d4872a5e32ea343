# Every traffic light in view, in place of Autoware's traffic_light_arbiter. See docs/lights.md.
#   ros2 launch mpdf_ros lights.launch.xml config:=autoware_lights.yaml
/**:
  ros__parameters:
    lights:
      roadside: [roadside]  # it passes on the controller's state, so it can be stale but not dazzled
    deadline_ms: 100
    sources:
      camera:
        topic: /perception/traffic_light_recognition/internal/traffic_signals
        max_age_ms: 300     # one and a half periods, and its delay
      roadside:
        topic: /perception/traffic_light_recognition/external/traffic_signals
        max_age_ms: 300     # 1600 for a unit that speaks once a second
