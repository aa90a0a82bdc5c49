import re

import pytest
import write_reference
from hypothesis import given
from hypothesis import strategies as st

import kcf_ros
from kcf_ros import PRESETS, Tracker, preset_config
from kcf_ros.parameter_file import read_parameter_file
from kcf_ros.parameters import Parameters, parameter_warnings
from support import ROOT

SHIPPED = ROOT / "config/tracker.yaml"
NAMES = [name for name, _, _ in Parameters.resolve({}).walk()]


def read(tmp_path, text):
    path = tmp_path / "params.yaml"
    path.write_bytes(text.encode())
    return read_parameter_file(path)


def test_the_shipped_file_and_the_reference_match_the_code():
    advice = "run tools/write_reference.py"
    assert SHIPPED.read_text() == write_reference.yaml_file(), advice
    assert (ROOT / "docs/parameters.md").read_text() == write_reference.page(), advice


def test_the_shipped_file_leaves_a_preset_alone():
    values = {**read_parameter_file(SHIPPED), "preset": "fast"}
    assert Parameters.resolve(values).tracker == PRESETS["fast"]


def test_the_file_for_following_a_person_loads():
    values = read_parameter_file(ROOT / "config/follow_person.yaml")
    detector = Parameters.resolve(values).fusion.detector
    assert not parameter_warnings(values)
    assert detector.required and not detector.start and detector.classes == ("person", "0")


def test_the_shipped_file_uncommented_is_every_default(tmp_path):
    values = read(tmp_path, re.sub(r"(?m)^    # ", "    ", SHIPPED.read_text()))
    assert list(values) == NAMES
    assert Parameters.resolve(values) == Parameters.resolve({})


@pytest.mark.parametrize(
    "text",
    [
        "/**:\n  ros__parameters:\n    filter:\n      regularisation: 1e-2\n",
        "\ufeffkcf_tracker:\r\n  ros__parameters:\r\n    filter.regularisation: 0.01\r\n",
        "robot:\n  kcf_tracker:\n    ros__parameters: {filter.regularisation: .01}\n"
        "other:\n  ros__parameters: {preset: 7}\n",
    ],
)
def test_files_as_people_write_them(tmp_path, text):
    assert read(tmp_path, text) == {"filter.regularisation": 0.01}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("preset: fast\n", "ros__parameters"),
        ("/**:\n\tros__parameters:\n", "line 2"),
        ("/**:\n  ros__parameters:\n    preset:fast\n", "name: value"),
        ("/a/kcf_tracker: {ros__parameters: {}}\n/b/kcf_tracker: {ros__parameters: {}}", "several"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(tmp_path, text, cause):
    with pytest.raises(ValueError, match=f"params.yaml.*{cause}"):
        read(tmp_path, text)


def sections(*pairs):
    return "".join(f"{node}: {{ros__parameters: {{{values}}}}}\n" for node, values in pairs)


def test_repeated_sections_and_groups_add_up(tmp_path):
    text = sections(("/**", "scale: {count: 9}, scale: {step: 1.1}"), ("/**", "preset: fast"))
    assert read(tmp_path, text) == {"scale.count": 9, "scale.step": 1.1, "preset": "fast"}


@pytest.mark.parametrize(
    ("nodes", "winner", "chosen"),
    [
        (["/**", "kcf_tracker"], 1, None),
        (["/**", "/rear/lidar"], 0, None),
        (["/**", "/rear/**"], 0, "/kcf_tracker"),
        (["kcf_tracker", "/rear/kcf_tracker"], 0, "/kcf_tracker"),
        (["/front/kcf_tracker", "/rear/**"], 0, "/front/kcf_tracker"),
        (["/**", "/rear/kcf_tracker"], 1, "/rear/kcf_tracker"),
        (["/rear/**"], 0, "/rear/kcf_tracker"),
        (["/*/kcf_tracker"], 0, "/any/kcf_tracker"),
    ],
)
def test_a_file_is_read_as_one_tracker_and_a_choice_is_told(tmp_path, nodes, winner, chosen):
    path, notes = tmp_path / "params.yaml", []
    path.write_text(sections(*((node, f"index: {index}") for index, node in enumerate(nodes))))
    assert read_parameter_file(path, note=notes.append) == {"index": winner}
    assert [re.search(r"node (\S+)", note)[1] for note in notes] == ([chosen] if chosen else [])


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_every_value_of_a_release_still_opens(release):
    values = read_parameter_file(ROOT / f"test/data/parameters_{release}.yaml")
    resolved = {name: value for name, value, _ in Parameters.resolve(values).walk()}
    assert len(values) > 60 and values.pop("detector.classes") == ["person"]
    assert values == {name: resolved[name] for name in values}


def test_the_first_releases_confidences_get_one_warning_that_says_what_they_mean_now():
    with pytest.warns(UserWarning) as caught:
        kcf_ros.load_parameters(ROOT / "test/data/parameters_0.1.0.yaml")
    (message,) = (str(warning.message) for warning in caught)
    assert "loss.min_confidence is 0.35" in message and "loss.resume_confidence is 0.48" in message
    assert "the chance that the box is on the target" in message
    assert not parameter_warnings({"loss.min_confidence": 0.55})
    assert not parameter_warnings({"loss.min_confidence": 0.0, "loss.min_psr": 7.0})
    assert not parameter_warnings({"loss.min_confidence": 0.35, "loss.enabled": False})


def test_a_misspelt_name_gets_the_nearest():
    (message,) = parameter_warnings(
        {"filter.lerning_rate": 1, "use_sim_time": True, "preset": "kcf"}
    )
    assert "nearest is filter.learning_rate" in message
    with pytest.raises(ValueError, match=r"nearest is scale\.step"):
        preset_config("kcf", {"scale.stpe": 1.1})
    with pytest.raises(ValueError, match="robust"):
        Tracker(preset="rubost")


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        ({"features.gradient": "none", "features.colour": "none"}, "see nothing"),
        ({"filter.kind": "none", "colour.kind": "none"}, "nothing would locate"),
        ({"filter.kind": "none", "scale.kind": "pool"}, "pool compares"),
        (
            {
                "filter.kind": "constrained",
                "constraint.support": "segmentation",
                "colour.kind": "none",
            },
            "needs a colour model",
        ),
        ({"window.cell_size": 1}, "histogram of gradients"),
        ({"window.cells": 128, "window.cell_size": 8}, "at most 512"),
        ({"scale.count": 4}, "odd"),
        ({"scale.count": 1001}, "3 to 65"),
        ({"max_targets": 101}, "1 to 100"),
    ],
)
def test_nonsense_is_refused_with_the_reason(values, reason):
    with pytest.raises(ValueError, match=reason):
        Parameters.resolve(values)


@given(
    st.sampled_from(NAMES),
    st.one_of(
        st.none(), st.booleans(), st.integers(), st.floats(), st.text(), st.lists(st.floats())
    ),
)
def test_any_value_is_taken_with_the_right_type_or_refused_in_one_line(name, value):
    try:
        resolved = Parameters.resolve({name: value})
    except ValueError as error:
        assert name in str(error) and "\n" not in str(error)
    else:
        for new, old in zip(resolved.walk(), Parameters.resolve({}).walk(), strict=True):
            assert type(new[1]) is type(old[1])


def test_load_parameters_gives_the_configs_that_the_trackers_take(tmp_path):
    path = tmp_path / "robot.yaml"
    path.write_text("/**:\n  ros__parameters: {preset: robust, max_targets: 3, max_target: 2}\n")
    with pytest.warns(UserWarning, match="max_target"):
        configs = kcf_ros.load_parameters(str(path))
    assert kcf_ros.Tracker(configs.tracker).config == kcf_ros.preset_config("robust")
    assert configs.fusion.max_targets == 3 and not kcf_ros.MultiTracker(*configs).is_locked
    path.write_text("/**:\n  ros__parameters: {max_targets: 0}\n")
    with pytest.raises(ValueError, match=r"robot\.yaml.*max_targets"):
        kcf_ros.load_parameters(path)
