"""Write config/tracker.yaml and docs/parameters.md from the config dataclasses."""

import json
import textwrap
from pathlib import Path
from typing import Any

from kcf_ros.core.settings.fields import Rule
from kcf_ros.core.settings.presets import PRESETS, TUNED
from kcf_ros.parameters import Parameters

ROOT = Path(__file__).resolve().parent.parent
YAML_HEAD = """\
# Every parameter of the tracker, with its default. Copy this file, and remove the `# ` in front of
# those that you change. A value that is set here beats the preset's, which is why the rest stay
# comments; the defaults shown are those of the preset `kcf`.
/**:
  ros__parameters:
"""
PAGE_HEAD = """\
# Parameters

Set them in a copy of [`config/tracker.yaml`](../config/tracker.yaml), or live with `ros2 param set`
or rqt_reconfigure. `kcf track --params` and `kcf bench --params` read the same file.

- The preset supplies the defaults, and your own values beat it, also after a change of preset.
- A bad value stops start-up with one line that names it; live, it is refused with the reason.
- An unknown name gets a warning with the nearest real one. It is no error, since `/**` may hold
  other nodes' parameters too.
- A live change keeps the targets. Tracker settings rebuild the model on the next frame that shows
  the target plainly; `loss.*` applies at once. `autostart` matters only at start-up.
- `1` is accepted for `1.0`, and `detector.classes` also as one text: `"person, dog"`.

`tools/write_reference.py` writes this page and the YAML file from the code.
"""


def spell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.8f}".rstrip("0").ljust(len(f"{value:.1f}"), "0")
    return value if isinstance(value, str) else json.dumps(value)


def allowed(rule: Rule) -> str:
    return "{:g} to {:g}".format(*rule.limits) if rule.limits else ", ".join(rule.choices)


def yaml_file() -> str:
    entries = []
    for name, value, rule in Parameters.resolve({}).walk():
        text = f"{rule.description} ({allowed(rule)})".removesuffix(" ()")
        lines = textwrap.wrap(text, 100, initial_indent="    ## ", subsequent_indent="    ## ")
        entries.append(
            "\n".join([*lines, f"    {'' if name == 'preset' else '# '}{name}: {spell(value)}"])
        )
    return YAML_HEAD + "\n\n".join(entries) + "\n"


def page() -> str:
    node, fusion, tracker = Parameters.resolve({})
    presets = [PRESETS[name].values() for name in TUNED]
    parts = [PAGE_HEAD]
    for title, group in (
        ("Node", node),
        ("Targets and the detector", fusion),
        ("Tracker", tracker),
    ):
        heads = [f"`{name}`" for name in TUNED] if group is tracker else ["default"]
        rows = [["name", *heads, "values", "meaning"], ["---"] * (len(heads) + 3)]
        for name, value, rule in group.walk():
            values = [preset[name] for preset in presets] if group is tracker else [value]
            rows.append([f"`{name}`", *map(spell, values), allowed(rule), rule.description])
        parts.append(f"## {title}\n\n" + "".join(f"| {' | '.join(row)} |\n" for row in rows))
    return "\n".join(parts)


if __name__ == "__main__":
    (ROOT / "config/tracker.yaml").write_text(yaml_file())
    (ROOT / "docs/parameters.md").write_text(page())
