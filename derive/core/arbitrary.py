"""Stand-ins for the functions that nobody defined."""

from collections.abc import Callable, Sequence
from random import Random
from typing import Any

from derive.core.elementary import precise

_WAVES = 3


def smooth_function(name: str, orders: Sequence[int]) -> Callable[[Sequence[Any]], Any]:
    """A sum of waves that depends on the name alone, or a derivative of it.

    Its values lie between 0 and 1, since such a function is often a probability whose log is taken.
    """
    random = Random(name)
    waves = []
    for _ in range(_WAVES):
        phase = random.uniform(0, 6) + sum(orders) * precise.pi / 2
        speeds = [precise.mpf(random.uniform(0.5, 1.7) * random.choice([1, -1])) for _ in orders]
        height = precise.fprod(speed**order for speed, order in zip(speeds, orders, strict=True)) / (
            2 * _WAVES + 1
        )
        waves.append((height, speeds, phase))
    level = 0 if any(orders) else 0.5
    return lambda point: (
        level
        + precise.fsum(
            height * precise.sin(precise.fdot(speeds, point) + phase) for height, speeds, phase in waves
        )
    )
