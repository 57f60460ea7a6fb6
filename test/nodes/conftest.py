import os
import subprocess
from uuid import uuid4

import pytest
from ros_support import keep_ros_private, simulate

from magloc_ros.nodes.process import has_ros

# Messages read this as they are imported.
os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"


@pytest.fixture(scope="session", autouse=True)
def private_ros(tmp_path_factory):
    if has_ros():
        keep_ros_private(tmp_path_factory.mktemp("ros_log"))


@pytest.fixture(scope="session")
def walker(tmp_path_factory):
    return simulate(tmp_path_factory.mktemp("walker"), robot=False)


@pytest.fixture(scope="session")
def robot(tmp_path_factory):
    return simulate(tmp_path_factory.mktemp("robot"), robot=True)


@pytest.fixture
def namespace():
    return f"test_{uuid4().hex}"


@pytest.fixture
def ros(namespace):
    """The test's own node, in the namespace of the processes that it starts."""
    from magloc_ros.nodes.pacing import Echo
    from magloc_ros.nodes.runtime import running

    with running("test", ["--ros-args", "-r", f"__ns:=/{namespace}"]) as runtime:
        Echo(runtime.node)
        yield runtime


@pytest.fixture
def start(namespace, tmp_path):
    """Starts a ROS process. `.log()` is what it has printed."""
    processes = []

    def start(command, *ros_args, **options):
        path = tmp_path / f"process_{len(processes)}.log"
        line = [*command, "--ros-args", "-r", f"__ns:=/{namespace}", *ros_args]
        with path.open("w") as log:
            process = subprocess.Popen(line, stdout=log, stderr=log, **options)
        process.log = path.read_text
        processes.append(process)
        return process

    yield start
    for process in processes:
        process.kill()
        process.wait()
        print(process.log())
