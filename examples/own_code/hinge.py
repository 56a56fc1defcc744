"""An update rule of your own: `glnpipe run learner.rule=hinge.rule`."""


def rule(logit: float, target: float, rate: float, memory: float) -> tuple[float, float]:
    """Learn only inside a margin of 1, and more slowly with each such sample. `memory` counts them."""
    sign = 2 * target - 1
    if sign * logit >= 1:
        return 0.0, memory
    return sign * rate / (1 + memory) ** 0.5, memory + 1
