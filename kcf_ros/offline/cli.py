"""The `kcf` command: read the settings, and run `track`, `replay` or `bench` with them."""

from __future__ import annotations

import sys

from kcf_ros.core.settings.presets import PRESETS, TUNED
from kcf_ros.offline.arguments import make_parser
from kcf_ros.offline.bench_command import bench
from kcf_ros.offline.console import note
from kcf_ros.offline.replay import replay
from kcf_ros.offline.runs import Contender
from kcf_ros.offline.track import track
from kcf_ros.parameter_file import read_parameter_file
from kcf_ros.parameters import Parameters, parameter_warnings

_MESSAGE_SETTINGS = (
    "stall_timeout",
    "depth_max_age",
    "image_geometry",
    "field_of_view",
    "debug.click_size",
)


def main() -> int:
    arguments = make_parser().parse_args()
    explicit = {}
    if arguments.params:
        explicit = read_parameter_file(arguments.params, arguments.node, note)
    elif arguments.node and arguments.command != "replay":
        raise ValueError("--node chooses among the sections of --params; give that too")
    for message in parameter_warnings(explicit):
        print(f"warning: {arguments.params}: {message}", file=sys.stderr)

    def resolve(preset: str | None) -> Parameters:
        return Parameters.resolve({**explicit, "preset": preset} if preset else explicit)

    def contender(preset: str | None) -> Contender:
        node, fusion, tracker = resolve(preset)
        return Contender(node.preset, tracker, fusion)

    if arguments.command == "track":
        parameters = resolve(arguments.preset)
        if unused := _only_for_replay(parameters):
            note(f"{arguments.params}: `kcf replay` uses {', '.join(unused)}; `kcf track` doesn't")
        track(arguments, parameters.tracker)
    elif arguments.command == "replay":
        replay(arguments, resolve(arguments.preset))
    else:
        presets = arguments.preset or ([None] if arguments.params else TUNED)
        names = dict.fromkeys(PRESETS if "all" in presets else presets)
        bench(arguments, [contender(name) for name in names])
    return 0


def _only_for_replay(parameters: Parameters) -> list[str]:
    """Return the changed settings that act on messages, and not on one `Tracker`."""
    defaults = {name: value for name, value, _ in Parameters.resolve({}).walk()}
    names = {*parameters.fusion.values(), *_MESSAGE_SETTINGS}
    return [
        name for name, value, _ in parameters.walk() if name in names and value != defaults[name]
    ]
