"""Stand-ins for the functions that nobody defined."""

from collections.abc import Callable, Sequence
from operator import mul
from random import Random

from derive.core.elementary import precise
from derive.core.memory import memoized
from derive.core.number_systems import Number, NumberSystem

_WAVES = 3


@memoized
def smooth_function(
    name: str, orders: tuple[int, ...], numbers: NumberSystem
) -> Callable[[Sequence[Number], int], Number]:
    """A sum of waves that depends on the name alone, or a derivative of it.

    At a swing of 1 its values lie between 0 and 1, since it is often a probability whose log is taken.
    """
    random = Random(name)
    waves = []
    for _ in range(_WAVES):
        phase = random.uniform(0, 6) + sum(orders) * precise.pi / 2
        speeds = [precise.mpf(random.uniform(0.5, 1.7) * random.choice([1, -1])) for _ in orders]
        height = precise.fprod(speed**order for speed, order in zip(speeds, orders, strict=True)) / (
            2 * _WAVES + 1
        )
        waves.append((numbers.number(height), [*map(numbers.number, speeds)], numbers.number(phase)))
    level, sin = numbers.number(0 if any(orders) else 0.5), numbers.sin

    def value(point: Sequence[Number], swing: int) -> Number:
        result = level
        for height, speeds, phase in waves:
            result += swing * height * sin(sum(map(mul, speeds, point), phase))
        return result

    return value
