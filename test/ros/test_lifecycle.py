"""Start-up, parameters, pausing and shutting down."""

import re
import signal

import pytest
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import DescribeParameters, SetParameters
from rclpy.parameter import Parameter
from rig import NODE
from ros_support import change, encode, overlap, start
from sensor_msgs.msg import Image

from kcf_ros import PRESETS
from kcf_ros.parameters import Parameters
from support import HOME, ROOT, scene, walk


def image_subscriptions(rig):
    found = rig.node.get_subscriptions_info_by_topic(f"{rig.namespace}/image")
    return [info.endpoint_gid for info in found]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_withdraws_the_target_and_exits_cleanly(rig, number):
    start(rig.launch().connect())
    assert rig.stop(number) == 0
    rig.wait(lambda: not rig.answers[-1].detections, "an empty answer")


@pytest.mark.parametrize(
    ("name", "value"),
    [("filter.learning_rate", 7), ("preset", "best"), ("window.cells", "many"), ("scale.count", 4)],
)
def test_a_bad_value_stops_start_up_with_one_line(rig, name, value):
    assert rig.launch({name: value}).process.wait(20) == 1
    (line,) = rig.log.splitlines()
    assert name in line


def test_a_broken_file_stops_start_up(rig, tmp_path):
    (tmp_path / "broken.yaml").write_text("preset: fast\n")
    assert rig.launch(arguments=["--params-file", tmp_path / "broken.yaml"]).process.wait(20) == 1
    assert "broken.yaml" in rig.log.splitlines()[-1]


def test_a_file_with_every_setting_whole_numbers_and_a_misspelling(rig, tmp_path):
    text = re.sub(r"(?m)^    # ", "    ", (ROOT / "config/tracker.yaml").read_text())
    text = text.replace("lost_timeout: 60.0", "lost_timeout: 3")
    (tmp_path / "all.yaml").write_text(text + "    max_target: 2\n")
    rig.launch(arguments=["--params-file", tmp_path / "all.yaml"])
    assert repr(rig.get("lost_timeout")) == "3.0" and list(rig.get("detector.classes")) == []
    assert rig.log.count("is not a parameter") == 1 and "nearest is max_targets" in rig.log
    (described,) = rig.call(
        "~/describe_parameters", DescribeParameters, names=["filter.learning_rate"]
    ).descriptors
    assert described.description and described.floating_point_range[0].to_value == 1


def test_live_changes_keep_the_target_and_bad_ones_are_refused(rig):
    first = start(rig.launch().connect())
    assert rig.set({"colour.weight": 0}).successful and rig.set({"preset": "robust"}).successful
    assert repr(rig.get("colour.weight")) == "0.0", "an explicit value outlives a change of preset"
    assert rig.get("window.cells") == PRESETS["robust"].window.cells
    for values, reason in [
        ({"scale.count": 8}, "odd"),
        ({"colour.weight": 2}, "0 to 1"),
        ({"colour.weight": 2.0}, "range"),
        ({"preset": "x"}, "one of"),
    ]:
        result = rig.set(values)
        assert not result.successful and reason in result.reason
    before = image_subscriptions(rig)
    assert rig.set({"detector.classes": ["person"], "image_reliability": "reliable"}).successful
    rig.wait(lambda: image_subscriptions(rig) not in ([], before), "a new subscription")
    rig.meet()
    for box in walk(8):
        answer = rig.show(scene(box))
        assert overlap(answer, box) > 0.8 and answer.detections[0].id == first.id


def load(rig, values):
    """As `ros2 param load` does. Returns the names that were refused."""
    messages = [Parameter(name, value=value).to_parameter_msg() for name, value in values]
    results = rig.call("~/set_parameters", SetParameters, parameters=messages).results
    return [
        name for (name, _), result in zip(values, results, strict=True) if not result.successful
    ]


def test_a_dump_loads_whole_in_any_order(rig):
    rig.launch()
    detector = {"detector.letterbox": True, "detector.width": 640, "detector.height": 640}
    for index, preset in enumerate(["dat", "mosse", "csr_dcf", "asms", "robust", "mosse", "kcf"]):
        settings = {"preset": preset, **detector}
        dump = {name: value for name, value, _ in Parameters.resolve(settings).walk()}
        dump["detector.classes"] = ["person"]
        assert not load(rig, sorted(dump.items(), reverse=index % 2))
        for name in ("preset", "filter.kind", "window.cell_size", "detector.letterbox"):
            assert rig.get(name) == dump[name]
    mixed = [("scale.count", 4), ("filter.regularisation", "1e-05"), ("lost_timeout", "soon")]
    assert load(rig, mixed) == ["scale.count", "lost_timeout"]
    rig.wait(lambda: rig.get("filter.regularisation") == 1e-5, "the number")


def test_the_launch_files_options_beat_every_section_of_a_file(rig, tmp_path):
    keys = [f"{rig.namespace}/kcf_tracker", "/**", "/**/kcf_tracker"]
    section = "{ros__parameters: {preset: robust, use_sim_time: true}}"
    (tmp_path / "mine.yaml").write_text("".join(f"{key}: {section}\n" for key in keys))
    program = [*NODE, "--preset=fast", "--no-use-sim-time"]
    rig.launch(arguments=["--params-file", tmp_path / "mine.yaml"], program=program)
    assert (rig.get("preset"), rig.get("use_sim_time")) == ("fast", False)


def test_deactivating_pauses_and_keeps_the_target(rig):
    rig.launch({"autostart": False})
    assert rig.call("~/get_state", GetState).current_state.label == "unconfigured"
    change(rig, Transition.TRANSITION_CONFIGURE)
    change(rig, Transition.TRANSITION_ACTIVATE)
    first = start(rig.connect())
    change(rig, Transition.TRANSITION_DEACTIVATE)
    rig.wait(lambda: not rig.answers[-1].detections, "an empty answer")
    rig.wait(lambda: not image_subscriptions(rig), "the subscription to end")
    rig.answers.clear()
    rig.tell("image", encode(scene(HOME), "bgr8"))
    rig.spin(0.3)
    assert not rig.answers
    change(rig, Transition.TRANSITION_ACTIVATE)
    rig.wait(rig.publisher("image", Image).get_subscription_count, "the subscription")
    assert rig.show(scene(HOME)).detections[0].id == first.id


def test_the_interface_page_lists_exactly_the_nodes_topics(rig):
    page = (ROOT / "docs/interface.md").read_text()
    rows = re.findall(r"(?m)^\| (in|out) \| `(\S+)` \| `(\w+)/(\w+)` \|", page)
    documented = {
        (
            way,
            rig.node.resolve_topic_name(name.replace("~", "kcf_tracker")),
            f"{package}/msg/{kind}",
        )
        for way, name, package, kind in rows
    }
    rig.launch().connect()
    queries = {
        "in": rig.node.get_subscriber_names_and_types_by_node,
        "out": rig.node.get_publisher_names_and_types_by_node,
    }

    def offered():
        return {
            (way, name, kinds[0])
            for way, query in queries.items()
            for name, kinds in query("kcf_tracker", rig.namespace)
            if not name.endswith(("/rosout", "/parameter_events", "/transition_event"))
        }

    rig.wait(
        lambda: ("kcf_tracker", rig.namespace) in rig.node.get_node_names_and_namespaces(),
        "the node",
    )
    rig.wait(lambda: len(offered()) >= len(documented), "all topics to be discovered")
    assert offered() == documented


def test_an_impossible_transition_is_refused_with_a_reply(rig):
    start(rig.launch().connect())
    for transition in (
        Transition(id=Transition.TRANSITION_CONFIGURE),
        Transition(id=200),
        Transition(label="configure"),
    ):
        assert not rig.call("~/change_state", ChangeState, transition=transition).success
    assert rig.call("~/get_state", GetState).current_state.label == "active"
    assert rig.show(scene(HOME)).detections
