"""ROS times as the core's nanoseconds, and back."""

from builtin_interfaces.msg import Time

LATEST_NS = 2**31 * 10**9 - 1


def set_time(time: Time, stamp_ns: int) -> Time:
    time.sec, time.nanosec = divmod(min(max(int(stamp_ns), -LATEST_NS), LATEST_NS), 10**9)
    return time


def to_time(stamp_ns: int) -> Time:
    return set_time(Time(), stamp_ns)


def to_ns(time: Time) -> int:
    return int(time.sec * 10**9 + time.nanosec)
