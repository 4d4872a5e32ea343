# Which people and vehicles are there, and is a person in the robot's way?
#   ros2 launch mpdf_ros arbiter.launch.xml config:=objects.yaml
#
# The objects come on arbiter/objects, in the camera detector's own type, and the zone's answer on
# arbiter/decision.
/**:
  ros__parameters:
    labels: [person, vehicle]
    deadline_ms: 150

    objects:
      camera_info: camera/camera_info     # with /tf_static, this puts the lidar's boxes in the image
      zone:                               # 6 m ahead and 2 m wide, on the ground
        frame: base_footprint
        polygon: [0, -1,  6, -1,  6, 1,  0, 1]
        labels: [person]

    sources:
      camera:
        topic: camera/detections          # vision_msgs/Detection2DArray, yolo_msgs, a ZED or an OAK
        label_map: {car: vehicle, truck: vehicle, bus: vehicle}
        other: ignore
      lidar:
        topic: lidar/detections           # vision_msgs/Detection3DArray, or Autoware's DetectedObjects
        label_map: {car: vehicle, pedestrian: person}
        view: {max_range_m: 40}           # further off, its silence says nothing
      large_model:                        # no topic: it runs only on frames with a contested object
        refine:
          request_topic: camera/refine_request
          topic: camera/refined_detections
          label_map: {car: vehicle, truck: vehicle, bus: vehicle}
          other: ignore

    deliberation:
      refine_budget: 0.25                 # on at most one frame in four

    costs: {occupied: 4}                  # so the zone counts as occupied from 20% on

    state:
      path: ~/.ros/mpdf/objects.safetensors
