import json
import sys

import cv2
import numpy as np
import pytest
from footage_support import write_crowd

from kcf_ros import Box, State
from kcf_ros.core.result import Result
from kcf_ros.footage.sequence import Sequence
from kcf_ros.offline import bench, bench_command, bootstrap, cli
from kcf_ros.offline.compare import compare
from kcf_ros.offline.report import difference_tables
from kcf_ros.offline.staged import STAGED, SceneRecord
from support import scene, walk


def report(rows, protocol="runs", **summary):
    entry = {**summary, "sequences": rows}
    return {"format": 1, "machine": {}, "protocols": {protocol: {"kcf": entry}}}


def aucs(**values):
    rows = {name: {"auc": value} for name, value in values.items()}
    return report(rows, auc=float(np.mean([*values.values()])))


def only(now, earlier):
    ((difference,),) = compare(now, earlier).values()
    return difference


def last_line(now, earlier):
    return " ".join(difference_tables(compare(now, earlier), "old.json").splitlines()[-1].split())


def test_pairing_finds_a_small_gain_on_the_shared_sequences():
    earlier, now = aucs(a=0.1, b=0.5, c=0.9, gone=0.0), aucs(c=0.91, b=0.51, a=0.11, new=1.0)
    assert last_line(now, earlier) == "kcf AUC 3 0.500 0.510 +0.010 +0.010 to +0.010 above zero"
    assert last_line(earlier, now).endswith("-0.010 -0.010 to -0.010 below zero")


def test_mixed_changes_and_no_change_hold_zero():
    earlier = aucs(a=0.5, b=0.3)
    assert last_line(aucs(a=0.8, b=0.2), earlier).endswith("+0.100 -0.100 to +0.300 holds zero")
    assert last_line(aucs(a=0.5, b=0.1 + 0.2), earlier).endswith("holds zero")


def test_one_sequence_has_no_interval():
    assert last_line(aucs(a=0.6), aucs(a=0.5)).endswith("+0.100 - too few sequences")


def test_the_interval_is_seeded_and_has_the_binomial_quantiles():
    values = {str(index): index % 2 for index in range(20)}
    earlier = aucs(**dict.fromkeys(values, 0.0))
    assert only(aucs(**values), earlier).interval == pytest.approx((0.3, 0.7))
    assert np.array_equal(bootstrap.resamples(20), bootstrap.resamples(20))
    entry = aucs(**values)["protocols"]["runs"]["kcf"]
    assert bootstrap.intervals(entry) == {"auc": pytest.approx([0.3, 0.7])}


@pytest.mark.parametrize(
    ("key", "rows", "expected"),
    [
        ("phantom", [{"phantom": 1.0, "episodes": 3}, {"phantom": 0.0, "episodes": 1}, {}], 0.75),
        ("speed_ratio", [{"speed_ratio": 2.0}, {"speed_ratio": 8.0}], 4),
        ("failures", [{"failures": 2}, {"failures": 5}], 7),
    ],
)
def test_summaries_that_are_not_plain_means(key, rows, expected):
    both = report(dict(zip("abc", rows, strict=False)), **{key: expected})
    assert only(both, both)[2:] == (2, pytest.approx(expected), pytest.approx(expected), (0, 0))


def test_a_report_without_weights_gives_its_own_summary_or_nothing():
    earlier = report({"a": {"accuracy": 0.2}, "b": {"accuracy": 0.6}}, "reset", accuracy=0.5)
    row = {"accuracy": 0.7, "weights": {"accuracy": 10}}
    both, one = (report(dict.fromkeys(names, row), "reset", accuracy=0.7) for names in ("ab", "a"))
    assert last_line(both, earlier) == "kcf accuracy 2 0.500 0.700 +0.200 - no interval"
    assert last_line(one, earlier).endswith("needs the same sequences")


class Erratic:
    """A contender with random answers, so that every sequence scores differently."""

    name, config = "erratic", None

    def __init__(self):
        self.random = np.random.default_rng(0)

    def create(self, admits_loss=False):
        return self

    def init(self, image, box, stamp):
        pass

    def update(self, image, stamp):
        shift, chance, confidence = self.random.random(3)
        state = State.LOST if chance < 0.3 else State.TRACKING
        return Result(Box(10 + 21 * shift, 10, 20, 20), state, confidence, 0.0, np.zeros((1, 1)))


def blank(count, absent):
    labels = np.tile([10.0, 10, 20, 20], (count, 1))
    labels[count - absent :] = np.nan
    images = [np.zeros((50, 50), np.uint8)] * count
    return Sequence(f"{count} frames", images.__iter__, count, labels=labels)


def assert_the_figures_are_the_tables(protocol, entry):
    both = {"protocols": {protocol: {"kcf": entry}}}
    differences = compare(both, json.loads(json.dumps(both)))[protocol]
    assert {each.score for each in differences} == set(bootstrap.score_names(entry)) != set()
    for each in differences:
        assert (each.earlier, each.now) == pytest.approx((entry[each.score],) * 2)
        assert each.interval == (None if each.score == "p99_ms" else (0, 0))


@pytest.mark.parametrize("protocol", ["ope", "runs", "reset", "cover", "long-term"])
def test_the_figures_are_the_tables(protocol):
    sequences = [blank(40, 0), blank(100, 3), blank(260, 15)]
    made = bench.benchmark(sequences, [Erratic()], [protocol])
    entry = made["protocols"][protocol]["erratic"]
    assert_the_figures_are_the_tables(protocol, entry)
    assert set(entry["intervals"]) == set(bootstrap.score_names(entry)) - {"p99_ms"}
    assert all(low <= entry[key] <= high for key, (low, high) in entry["intervals"].items())


def test_staged_figures_are_the_tables_even_if_a_variant_lacks_a_score():
    random, stamps = np.random.default_rng(0), np.arange(1, 91) / 30
    hidden, plain = (abs(stamps - 1.5) > 0.5).astype(float), np.ones(90)
    sequences = [
        [SceneRecord(stamps, shown, random.random(90) < 0.5, random.random(90)) for shown in scenes]
        for scenes in ([hidden] * 3, [hidden, plain, hidden], [plain, plain, hidden])
    ]
    score = STAGED["away"].score
    rows = {str(index): score([takes]) for index, takes in enumerate(sequences)}
    assert_the_figures_are_the_tables("away", {**score(sequences), "sequences": rows})


@pytest.fixture
def kcf_bench(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(
            sys, "argv", ["kcf", "bench", *arguments, "--peers", "--preset", "fast"]
        )
        return cli.main()

    return run


def test_runs_against_their_own_report(kcf_bench, tmp_path, capsys):
    for name, boxes in (("a", walk(5)), ("b", walk(5, (1, 3)))):
        (folder := tmp_path / "set" / name).mkdir(parents=True)
        for number, box in enumerate(boxes):
            cv2.imwrite(str(folder / f"{number}.png"), scene(box))
        lines = (",".join(map(str, box.moved(1, 1))) for box in boxes)
        (folder / "groundtruth.txt").write_text("\n".join(lines))
    kcf_bench("set", "--protocol", "runs", "--json", "old.json")
    kcf_bench("set", "--protocol", "runs", "--against", "old.json", "--frames", "9")
    out, err = capsys.readouterr()
    assert out.count("holds zero") == 6 and "old.json was made without --frames" in err
    assert "fast missed 2 0.000 0.000 +0.000 +0.000 to +0.000" in " ".join(out.split())
    saved = (tmp_path / "old.json").read_bytes()
    (tmp_path / "link.json").symlink_to("old.json")
    with pytest.raises(ValueError, match=r"link\.json is an input"):
        kcf_bench("set", "--protocol", "runs", "--against", "old.json", "--json", "link.json")
    assert (tmp_path / "old.json").read_bytes() == saved


def test_crowds_against_their_own_report(kcf_bench, tmp_path, capsys):
    for name in "ab":
        write_crowd(tmp_path / "set" / name, 6)
    kcf_bench("set", "--protocol", "crowd", "--json", "old.json")
    kcf_bench("set", "--protocol", "crowd", "--against", "old.json")
    assert capsys.readouterr().out.count("holds zero") == 3


def of_fast(entry):
    return json.dumps({"format": 1, "protocols": {"ope": {"fast": entry}}})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "No such file"),
        ("", "is empty"),
        ('{"format": 1, "mach', "not JSON, or is cut short"),
        ("[1]", "not a report"),
        ('{"format": 2}', "has format 2"),
        ('{"format": 1}', "protocols is missing"),
        (of_fast({}), "ope/fast/sequences is missing"),
        (of_fast({"sequences": {"a\n": {"auc": "0.5"}}}), r"a\?/auc must be a number"),
        (of_fast({"auc": float("nan")}), "auc must be a number"),
        (of_fast({"sequences": {"a": {"recall_by_confidence": [1]}}}), "list of 101"),
        (json.dumps(report({})), "shares no protocol with this run; it has runs"),
        (json.dumps(report({}, "ope")), "shares no tracker with this run; it has kcf"),
        (of_fast({"sequences": {"a": {}}}), "shares no sequence with this run; it has a"),
    ],
)
def test_a_bad_report_is_refused_before_any_work(kcf_bench, tmp_path, monkeypatch, text, cause):
    monkeypatch.setattr(bench_command, "benchmark", lambda *_, **__: pytest.fail("The work began."))
    if text is not None:
        (tmp_path / "old.json").write_text(text)
    with pytest.raises(ValueError, match=rf"^--against old\.json: .*{cause}"):
        kcf_bench("--against", "old.json")
