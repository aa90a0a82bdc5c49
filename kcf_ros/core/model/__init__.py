"""Where is the target?

A `model` samples a `window`, and lets its `cues` score every shift: a correlation filter (`filters`
or `constrained`) on `features`, and a `colour` histogram. `response` reads the peak, and `scale`
then measures the size. On calm frames `template_match` stands in for all that. `fuzzy`, `regions`
and `mean_shift` serve one classic preset each.
"""
