"""The launch files against a real install, for where there is no `ros2 launch` to run them."""

import re
import shlex
from xml.etree import ElementTree

import pytest
from ros_support import assert_same_track, finish, install, listen, needs_ros

from magloc_ros.localizer import STAGES


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    return install(tmp_path_factory.mktemp("install"))


def commands(prefix, name, variables):
    """The command line and ROS arguments of each node. Any other tag is an error."""
    share, shared = prefix / "share" / "magloc_ros", []

    def expand(text, quote=str):
        text = text.replace("$(find-pkg-share magloc_ros)", str(share))
        text = text.replace("$(dirname)/", "")
        return re.sub(r"\$\(var (\w+)\)", lambda match: quote(str(variables[match[1]])), text)

    def parameter(tag):
        return ["-p", f"{tag.get('name')}:={expand(tag.get('value'))}"]

    def visit(parent):
        for tag in parent:
            unless, only_if = expand(tag.get("unless", "")), expand(tag.get("if", ""))
            if unless in ("true", "$(equals from_config from_config)") or only_if == "false":
                continue
            match tag.tag:
                case "arg" if tag.get("name") not in variables:
                    variables[tag.get("name")] = expand(tag.attrib["default"])
                case "include":
                    variables.update({arg.get("name"): expand(arg.get("value")) for arg in tag})
                    yield from commands(prefix, expand(tag.get("file")), variables)
                case "group":
                    yield from visit(tag)
                case "set_parameters_from_file":
                    shared.extend(["--params-file", expand(tag.get("filename"))])
                case "set_parameter":
                    shared.extend(parameter(tag))
                case "node":
                    executable = prefix / "lib" / tag.get("pkg") / tag.get("exec")
                    arguments = shlex.split(expand(tag.get("args", ""), shlex.quote))
                    own = [word for child in tag for word in parameter(child)]
                    yield [executable, *arguments], [*shared, *own]
                case _:
                    assert tag.tag in ("arg", "push_ros_namespace")

    return list(visit(ElementTree.parse(share / "launch" / name).getroot()))


def test_an_install_holds_what_ros_and_the_methods_look_for(prefix):
    assert (prefix / "share/ament_index/resource_index/packages/magloc_ros").is_file()
    assert (prefix / "share/magloc_ros/package.xml").is_file()
    assert (prefix / "bin/magloc").is_file()
    assert list(prefix.glob("lib/**/magloc_ros/models/README.md"))


def test_localize_starts_the_four_nodes_and_overrides_only_what_it_is_given(prefix):
    plain = commands(prefix, "localize.launch.xml", {"site": "here"})
    assert [command[0].name for command, _ in plain] == list(STAGES)
    assert not any("method:=" in word for _, ros_args in plain for word in ros_args)
    for _, ros_args in commands(prefix, "localize.launch.xml", {"site": "here", "method": "pdr"}):
        assert {"site:=here", "method:=pdr"} <= set(ros_args)
        assert ros_args.index("method:=pdr") > ros_args.index("--params-file")


@needs_ros
def test_the_executables_of_replay_give_the_track(prefix, ros, start, walker):
    from geometry_msgs.msg import PoseWithCovarianceStamped

    from magloc_ros.nodes.messages import read_fix

    poses = listen(ros, PoseWithCovarianceStamped, "magloc/pose")
    given = {"site": walker.site, "recording": walker.bag, "config": walker.config}
    lines = commands(prefix, "replay.launch.xml", given | {"rate": 1000, "nodes": 5})
    *nodes, player = (start(command, *ros_args) for command, ros_args in lines)
    finish(ros, player)
    assert [node.poll() for node in nodes] == [None] * len(STAGES)
    assert_same_track([read_fix(pose) for pose in poses], walker.track)
