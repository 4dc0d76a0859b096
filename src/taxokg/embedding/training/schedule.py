"""How far a run has come, and its learning rate there."""

import math

_WARM_UP_STEPS = 20
_DECAY_FROM = 0.5
_CLOCK_GRACE = 0.1


def progress(step: int, steps: int, seconds: float, budget: float | None) -> float:
    """From 0 to 1, by steps or by the clock, whichever is further on.

    The clock starts late, so that a slow first step does not change a run that has ample time.
    """
    if budget is None:
        return step / steps
    return max(step / steps, (seconds / budget - _CLOCK_GRACE) / (1 - _CLOCK_GRACE) if budget > 0 else 1)


def rate_factor(schedule: str, step: int, steps: int, done: float) -> float:
    """The share of the highest learning rate to use when a share `done` of the run is over."""
    if schedule == "constant":
        return 1.0
    if schedule == "one-cycle":  # PyTorch's OneCycleLR: a cosine up from 1/25 for 30% of the run, then down
        lowest, height = (1 / 25, done / 0.3) if done < 0.3 else (0, (1 - done) / 0.7)
        return lowest + (1 - lowest) * (1 - math.cos(math.pi * height)) / 2
    return min(1, (step + 1) / min(_WARM_UP_STEPS, steps / 4), (1 - done) / (1 - _DECAY_FROM))
