"""The field names and types of the messages that we read or write, but that ROS does not bundle.

Replay registers them for bags without definitions, the demo writes with them, and tests build
packages from them. A layout is its fields in wire order, separated by semicolons.
"""

_HEADER = "std_msgs/Header header"
_LIGHT = "int64 traffic_light_group_id; TrafficLightElement[] elements"

_PACKAGES: dict[str, dict[str, str]] = {
    "vision_msgs": {
        "ObjectHypothesis": "string class_id; float64 score",
        "ObjectHypothesisWithPose": (
            "ObjectHypothesis hypothesis; geometry_msgs/PoseWithCovariance pose"
        ),
        "Classification": f"{_HEADER}; ObjectHypothesis[] results",
        "Point2D": "float64 x; float64 y",
        "Pose2D": "Point2D position; float64 theta",
        "BoundingBox2D": "Pose2D center; float64 size_x; float64 size_y",
        "BoundingBox3D": "geometry_msgs/Pose center; geometry_msgs/Vector3 size",
        "Detection2D": (
            f"{_HEADER}; ObjectHypothesisWithPose[] results; BoundingBox2D bbox; string id"
        ),
        "Detection3D": (
            f"{_HEADER}; ObjectHypothesisWithPose[] results; BoundingBox3D bbox; string id"
        ),
        "Detection2DArray": f"{_HEADER}; Detection2D[] detections",
        "Detection3DArray": f"{_HEADER}; Detection3D[] detections",
    },
    "yolo_msgs": {
        "Point2D": "float64 x; float64 y",
        "Vector2": "float64 x; float64 y",
        "Pose2D": "Point2D position; float64 theta",
        "BoundingBox2D": "Pose2D center; Vector2 size",
        "BoundingBox3D": "geometry_msgs/Pose center; geometry_msgs/Vector3 size; string frame_id",
        "Mask": "int32 height; int32 width; Point2D[] data",
        "KeyPoint2D": "int32 id; Point2D point; float64 score",
        "KeyPoint3D": "int32 id; geometry_msgs/Point point; float64 score",
        "KeyPoint2DArray": "KeyPoint2D[] data",
        "KeyPoint3DArray": "KeyPoint3D[] data; string frame_id",
        "Detection": (
            "int32 class_id; string class_name; float64 score; string id; BoundingBox2D bbox; "
            "BoundingBox3D bbox3d; Mask mask; KeyPoint2DArray keypoints; "
            "KeyPoint3DArray keypoints3d"
        ),
        "DetectionArray": f"{_HEADER}; Detection[] detections",
    },
    "autoware_perception_msgs": {
        "ObjectClassification": "uint8 label; float32 probability",
        "Shape": "uint8 type; geometry_msgs/Polygon footprint; geometry_msgs/Vector3 dimensions",
        "DetectedObjectKinematics": (
            "geometry_msgs/PoseWithCovariance pose_with_covariance; bool has_position_covariance; "
            "uint8 orientation_availability; "
            "geometry_msgs/TwistWithCovariance twist_with_covariance; bool has_twist; "
            "bool has_twist_covariance"
        ),
        "DetectedObject": (
            "float32 existence_probability; ObjectClassification[] classification; "
            "DetectedObjectKinematics kinematics; Shape shape"
        ),
        "DetectedObjects": f"{_HEADER}; DetectedObject[] objects",
        "TrafficLightElement": "uint8 color; uint8 shape; uint8 status; float32 confidence",
        "PredictedTrafficLightState": (
            "builtin_interfaces/Time predicted_stamp; TrafficLightElement[] simultaneous_elements; "
            "float32 reliability; string information_source"
        ),
        "TrafficLightGroup": f"{_LIGHT}; PredictedTrafficLightState[] predictions",
        "TrafficLightGroupArray": (
            "builtin_interfaces/Time stamp; TrafficLightGroup[] traffic_light_groups"
        ),
    },
    "tier4_perception_msgs": {
        "Feature": "sensor_msgs/PointCloud2 cluster; sensor_msgs/RegionOfInterest roi",
        "DetectedObjectWithFeature": (
            "autoware_perception_msgs/DetectedObject object; Feature feature"
        ),
        "DetectedObjectsWithFeature": f"{_HEADER}; DetectedObjectWithFeature[] feature_objects",
    },
    "zed_msgs": {
        "Keypoint2Di": "uint32[2] kp",
        "Keypoint2Df": "float32[2] kp",
        "Keypoint3D": "float32[3] kp",
        "BoundingBox2Di": "Keypoint2Di[4] corners",
        "BoundingBox2Df": "Keypoint2Df[4] corners",
        "BoundingBox3D": "Keypoint3D[8] corners",
        "Skeleton2D": "Keypoint2Df[70] keypoints",
        "Skeleton3D": "Keypoint3D[70] keypoints",
        "Object": (
            "string label; int16 label_id; string sublabel; float32 confidence; "
            "float32[3] position; float32[6] position_covariance; float32[3] velocity; "
            "bool tracking_available; int8 tracking_state; int8 action_state; "
            "BoundingBox2Di bounding_box_2d; BoundingBox3D bounding_box_3d; "
            "float32[3] dimensions_3d; bool skeleton_available; int8 body_format; "
            "BoundingBox2Df head_bounding_box_2d; BoundingBox3D head_bounding_box_3d; "
            "float32[3] head_position; Skeleton2D skeleton_2d; Skeleton3D skeleton_3d"
        ),
        "ObjectsStamped": f"{_HEADER}; Object[] objects",
    },
    "depthai_ros_msgs": {
        "SpatialDetection": (
            "vision_msgs/ObjectHypothesis[] results; vision_msgs/BoundingBox2D bbox; "
            "geometry_msgs/Point position; bool is_tracking; string tracking_id"
        ),
        "SpatialDetectionArray": f"{_HEADER}; SpatialDetection[] detections",
    },
    "mpdf_msgs": {
        "Hypothesis": "string class_id; float64 score",
        "Opinion": f"{_HEADER}; Hypothesis[] results",
        "Decision": (
            f"{_HEADER}; builtin_interfaces/Time decided_at; builtin_interfaces/Time valid_until; "
            "string status; string reason; string label; string leading; float64 confidence; "
            "bool verified; string[] labels; float64[] probabilities; string[] heard; "
            "string[] refined; string[] conceded; uint8 rounds"
        ),
        "SubjectOpinion": "string subject; Hypothesis[] results",
        "SubjectOpinions": f"{_HEADER}; SubjectOpinion[] opinions",
        "SubjectDecision": "string subject; Decision decision",
    },
    "tf2_msgs": {"TFMessage": "geometry_msgs/TransformStamped[] transforms"},
    "nav2_msgs": {"SpeedLimit": f"{_HEADER}; bool percentage; float64 speed_limit"},
}
"""By package and message, as in Humble and later."""
_PACKAGES["yolov8_msgs"] = _PACKAGES["yolo_msgs"]  # its name in releases 2.0 to 3.4 of yolo_ros

_GALACTIC = {"BoundingBox2D": "geometry_msgs/Pose2D center; float64 size_x; float64 size_y"}
_TRACKING = "bool is_tracking; string tracking_id"
_FOXY = _GALACTIC | {
    "ObjectHypothesis": "string id; float64 score",
    "ObjectHypothesisWithPose": "string id; float64 score; geometry_msgs/PoseWithCovariance pose",
    "Classification2D": f"{_HEADER}; ObjectHypothesis[] results; sensor_msgs/Image source_img",
    "Classification3D": (
        f"{_HEADER}; ObjectHypothesis[] results; sensor_msgs/PointCloud2 source_cloud"
    ),
    "Detection2D": (
        f"{_HEADER}; ObjectHypothesisWithPose[] results; BoundingBox2D bbox; "
        f"sensor_msgs/Image source_img; {_TRACKING}"
    ),
    "Detection3D": (
        f"{_HEADER}; ObjectHypothesisWithPose[] results; BoundingBox3D bbox; "
        f"sensor_msgs/PointCloud2 source_cloud; {_TRACKING}"
    ),
}
_OLDER_VISION = {"foxy": _FOXY, "galactic": _GALACTIC}
EARLIER = {"autoware_perception_msgs/msg/TrafficLightGroup": _LIGHT.replace("; ", "\n")}
"""Layouts that changed whatever the distribution. This one gained `predictions` in May 2025."""


def definitions(distro: str = "jazzy") -> dict[str, str]:
    """The text of a `.msg` file for each type, such as `vision_msgs/msg/Classification`."""
    vision = _PACKAGES["vision_msgs"] | _OLDER_VISION.get(distro, {})
    return {
        f"{package}/msg/{name}": layout.replace("; ", "\n") + "\n"
        for package, messages in (_PACKAGES | {"vision_msgs": vision}).items()
        for name, layout in messages.items()
    }


LAYOUTS = definitions()
