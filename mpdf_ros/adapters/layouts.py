"""The field names and types of the messages that we read or write, but that ROS does not bundle.

Replay registers them for bags without definitions, the demo writes with them, and tests build
packages from them. A layout is its fields in wire order, separated by semicolons.
"""

_HEADER = "std_msgs/Header header"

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


def definitions(distro: str = "jazzy") -> dict[str, str]:
    """The text of a `.msg` file for each type, such as `vision_msgs/msg/Classification`."""
    vision = _PACKAGES["vision_msgs"] | _OLDER_VISION.get(distro, {})
    return {
        f"{package}/msg/{name}": layout.replace("; ", "\n") + "\n"
        for package, messages in (_PACKAGES | {"vision_msgs": vision}).items()
        for name, layout in messages.items()
    }


LAYOUTS = definitions()
