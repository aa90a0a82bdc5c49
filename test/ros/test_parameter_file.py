"""`--params` against ROS's own parser."""

import pytest
from rig import start_ros

from kcf_ros.parameter_file import read_parameter_file
from kcf_ros.ros.parameter_server import NodeWithOverrides


def section(node, values):
    return f"{node}:\n  ros__parameters: {{{values}}}\n"


SCALARS = "y N Off TRUE tRUE 010 08 0x1F -3 +3 1_000 1e-4 1. .5 -.inf inf 1:30 ~ null 2027-01-03"
FILES = [
    section("/**", "a: 1, b: 1") + section("/**", "b: 2"),
    section("/**", "g: {a: 1}, g: {b: 2, h: {c: 3}}, g.a: 4, d: 5"),
    section("/**", "a: 1") + section("/rear/**", "a: 2") + section("/front/**", "a: 3"),
    section("/**", "a: 1") + section("kcf_tracker", "a: 2") + section("/**", "a: 3"),
    section("kcf_tracker", "a: 1") + section("/**", "a: 2") + section("/kcf_tracker", "b: 3"),
    section("/*", "a: 1") + section("/*/*", "b: 1") + section("/**/kcf_tracker", "c: 1"),
    section("/**", "") + section("/*/kcf_tracker", "a: 1") + section("/other", "b: 1"),
    section("/**", "a: 1") + "rear:\n  kcf_tracker:\n    ros__parameters: {a: 2}\n",
    section("/**", "a: 1") + "/**:\n  kcf_tracker:\n    ros__parameters: {a: 2}\n",
    section("/**", "a: 1") + "/:\n  kcf_tracker:\n    ros__parameters: {a: 2}\n",
    section("/**", "a: 1") + "/rear:\n  /kcf_tracker:\n    ros__parameters: {a: 2}\n",
    section("/**", "a: 1") + "/rear/:\n  kcf_tracker:\n    ros__parameters: {a: 2}\n",
    section("/**", "a: 1, a: 0.5, b: 0.5, b: 1, c: x, c: true, d: [p], d: [q]"),
    section("/**", "a: [x], b: [], c: [1, 2]") + section("/**/kcf_tracker", "a: []"),
    section("/**", "a: 1") + "---\n" + section("/**", "b: 2"),
    section("/**", "a: '1', b: !!str 2, c: '', d: &unused 3"),
    "/**:\n  ros__parameters:\n    a:\t1\n    b: >-\n      2\n",
    "/**:\n  ros__parameters:\n"
    + "".join(f"    v{i}: {v}\n" for i, v in enumerate(SCALARS.split())),
    # ROS refuses the rest.
    section("/**", "a: &same 1, b: *same"),
    section("/**", "a: [1, 2.5]"),
    section("/**", "a: 1") + section("my-node", "a: 2"),
    section("/**", "a: 1") + "version: 2\n",
    "/**:\n  ros__parameters:\n    a:\n",
    "/**:\n  ros__parameters:\n",
    "ros__parameters: {a: 1}\n",
]


def read_by_ros(path, namespace):
    start_ros()
    # In the shared context, since Fast DDS can hang while it deletes a participant.
    arguments = ["--ros-args", "--params-file", str(path)]
    try:
        node = NodeWithOverrides("kcf_tracker", namespace=namespace, cli_args=arguments)
    except RuntimeError:
        return None
    values = {parameter.name: parameter.value for parameter in node.take_overrides()}
    node.destroy_node()
    return {name: repr([] if value is None else value) for name, value in values.items()}


@pytest.mark.parametrize("namespace", ["", "/rear"])
@pytest.mark.parametrize("text", FILES, ids=range(len(FILES)))
def test_a_file_means_what_it_means_to_ros(tmp_path, text, namespace):
    path = tmp_path / "params.yaml"
    path.write_text(text)
    expected = read_by_ros(path, namespace)
    if expected is None:
        with pytest.raises(ValueError, match=r"params\.yaml: line \d"):
            read_parameter_file(path, f"{namespace}/kcf_tracker")
    else:
        values = read_parameter_file(path, f"{namespace}/kcf_tracker")
        assert {name: repr(value) for name, value in values.items()} == expected
