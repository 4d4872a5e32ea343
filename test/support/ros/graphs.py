"""Real nodes in other processes, on loopback, in a ROS domain that nothing else uses."""

import fcntl
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import closing, contextmanager
from pathlib import Path

import rclpy
from rcl_interfaces.srv import ListParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from support.paths import ROOT
from support.ros import launch_files

DOMAINS = range(20, 50)
PATIENCE_S = 60


def wait_until(condition, what="the condition", timeout_s=PATIENCE_S):
    """The first true value of `condition()`."""
    end = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < end, f"waited {timeout_s} s for {what}"
        time.sleep(0.01)
    return value


class Process:
    def __init__(self, command, environment, log):
        self.log = log
        with log.open("w") as file:
            self.popen = subprocess.Popen(
                command,
                env=environment,
                cwd=log.parent,
                stdin=subprocess.PIPE,
                stdout=file,
                stderr=subprocess.STDOUT,
            )

    @property
    def output(self):
        return self.log.read_text()

    def resident_mb(self):
        pages = Path(f"/proc/{self.popen.pid}/statm").read_text().split()[1]
        return int(pages) * os.sysconf("SC_PAGE_SIZE") / 1e6

    def cpu_s(self):
        user, system = (
            Path(f"/proc/{self.popen.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        )
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def wait_for(self, text):
        """Wait until it has printed `text`."""
        wait_until(lambda: text in self.output or self.popen.poll() is not None, repr(text))
        assert text in self.output, self.output

    def wait(self):
        """Its exit status."""
        return self.popen.wait(PATIENCE_S)

    def type(self, line):
        self.popen.stdin.write(f"{line}\n".encode())
        self.popen.stdin.flush()

    def send(self, number):
        self.popen.send_signal(number)

    def stop(self):
        """Ctrl-C, and the exit status."""
        self.send(signal.SIGINT)
        return self.wait()

    def kill(self):
        self.popen.kill()
        self.wait()


def is_isolated():
    """Whether loopback is all the network there is. Discovery can then be left as on a robot."""
    return [name for _, name in socket.if_nameindex()] == ["lo"]


class Graph:
    """A domain with one node of the test's own, `node`, which spins in a thread."""

    def __init__(self, folder):
        self.folder = folder
        self.processes = []
        # A shell's background job ignores Ctrl-C, and the processes started here would too.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        domain, self._claim = _claim_domain()
        os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "SUBNET" if is_isolated() else "LOCALHOST"
        if os.environ.get("ROS_DISTRO") == "humble" and not is_isolated():
            os.environ["ROS_LOCALHOST_ONLY"] = "1"
        os.environ["ROS_LOG_DIR"] = str(folder / "ros_log")
        self.environment = {"ROS_DOMAIN_ID": str(domain), "PYTHONUNBUFFERED": "1"}
        self._context = rclpy.Context()
        rclpy.init(
            args=[],
            context=self._context,
            domain_id=domain,
            signal_handler_options=SignalHandlerOptions.NO,
        )
        self.node = rclpy.create_node("probe", context=self._context)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._open = True
        self._thread = threading.Thread(target=self._spin, daemon=True)
        self._thread.start()

    def python(self, *arguments):
        """Start Python in this domain, with these arguments."""
        path = os.pathsep.join(filter(None, (str(ROOT), os.environ.get("PYTHONPATH"))))
        environment = {**os.environ, "PYTHONPATH": path, **self.environment}
        log = self.folder / f"process_{len(self.processes)}.log"
        self.processes.append(Process([sys.executable, *map(str, arguments)], environment, log))
        return self.processes[-1]

    def start(self, executable, parameters=None, remap=None, arguments=()):
        """`ros2 run mpdf_ros EXECUTABLE`. Remap `__node` and `__ns` to name it."""
        words = ["--ros-args", *arguments]
        for key, value in (parameters or {}).items():
            text = str(value) if isinstance(value, str | Path) else json.dumps(value)
            words += ["-p", f"{key}:={text or repr('')}"]
        for old, new in (remap or {}).items():
            words += ["-r", f"{old}:={new}"]
        return self.python("-m", "mpdf_ros.nodes", executable, *words)

    def launch(self, file, **arguments):
        """Start our nodes that a file in launch/ names, as it says. The processes, by node name."""
        return {
            node.name: self.start(node.executable, node.parameters, node.remap, node.arguments)
            for node in launch_files.read(file, arguments).nodes
        }

    def listen(self, kind, topic, qos=1000):
        """A list that grows with each message."""
        heard = []
        self.node.create_subscription(kind, topic, lambda message: heard.append(message), qos)
        return heard

    def publisher(self, kind, topic, qos=1000):
        return self.node.create_publisher(kind, topic, qos)

    def client(self, kind, service):
        """A client of one of a node's own services, once the node can answer it.

        Fast DDS drops a response if the server has not yet discovered the client. Discovery is in
        order, so once a later client has had an answer, this one is known too.
        """
        client = self.node.create_client(kind, service)
        wait_until(client.service_is_ready, f"the service {service}")
        probe = self.node.create_client(
            ListParameters, f"{service.rpartition('/')[0]}/list_parameters"
        )
        probes = []

        def answered():
            if probe.service_is_ready():
                probes.append(probe.call_async(ListParameters.Request()))
            time.sleep(0.04)
            return any(future.done() for future in probes)

        wait_until(answered, f"the node of {service} to answer")
        return client

    def call(self, kind, service, **fields):
        """The response of a service."""
        future = self.client(kind, service).call_async(kind.Request(**fields))
        wait_until(future.done, f"the response of {service}")
        return future.result()

    def close(self):
        for process in self.processes:
            process.send(signal.SIGCONT)
            process.send(signal.SIGINT)  # a killed process leaves its shared memory behind
        for process in self.processes:
            try:
                process.popen.wait(10)
            except subprocess.TimeoutExpired:
                process.kill()
            process.popen.stdin.close()
        self._open = False
        self._executor.create_task(lambda: None)
        self._thread.join()
        self._executor.shutdown()
        self.node.destroy_node()
        self._context.try_shutdown()
        self._claim.close()

    def _spin(self):
        while self._open:
            self._executor.spin_once()


@contextmanager
def temporary_graph():
    with tempfile.TemporaryDirectory() as folder, closing(Graph(Path(folder))) as graph:
        yield graph


def _claim_domain():
    """A domain, and the locked file that keeps other test runs out of it."""
    for domain in DOMAINS:
        claim = (Path(tempfile.gettempdir()) / f"mpdf_ros_domain_{domain}.lock").open("w")
        try:
            fcntl.flock(claim, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            claim.close()
        else:
            return domain, claim
    raise RuntimeError(f"other tests hold every ROS domain in {DOMAINS}")
