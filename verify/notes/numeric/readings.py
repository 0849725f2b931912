"""The fair readings of loose notation, and the fair conditions. This table is the whole list.

A reading is the set of choices in which it departs from the likeliest one. The interpreter asks for each
choice where it matters, so a failed test also reports which departures are worth trying.
"""

from collections.abc import Hashable
from typing import NamedTuple


class Option(NamedTuple):
    cost: float  # the search tries cheap readings first, and so finds the weakest condition
    says: str = ""  # a remark or condition for the message, with a {} for each item of the subject
    is_condition: bool = False
    is_slippery: bool = False  # it can make a slip come out true, by making a part of the step trivial
    convicts: bool = True  # False: fair enough to clear a step, but not to call it wrong


OPTIONS = {
    # Notation
    "either": Option(0.8),
    "implicit sum": Option(0.8, "summed over the repeated index"),
    "from zero": Option(0.7),
    "size": Option(0.9, "with {} entries"),
    "dropped index": Option(0.6, "with the index {} understood"),
    "apart": Option(0.55, "with {} outside the range of the sums"),
    "same letters": Option(0.7),
    "capitals": Option(0.4),
    "stacked": Option(0.4),
    "stacked in a row": Option(0.4),
    "example first": Option(0.5),
    "log base": Option(0.5, "with logarithms to base {}", convicts=False),
    "plain delta": Option(1.2, convicts=False),
    # Shapes and products
    "rank": Option(0.9, is_slippery=True),
    "one column": Option(0.8, is_slippery=True),
    "rows": Option(0.8),
    "transposed": Option(0.7),
    "numerator layout": Option(1.0),
    "jacobian as matrix": Option(0.9),
    "jacobian transposed": Option(0.9),
    "jacobian as vector": Option(0.9),
    "dot": Option(0.6),
    "unmarked dot": Option(0.6, is_slippery=True),
    "elementwise": Option(0.9),
    "unmarked broadcast": Option(0.9, is_slippery=True),
    "right to left": Option(0.9),
    "broadcast across": Option(1.0),
    "identity": Option(0.8, is_slippery=True),
    "ones matrix": Option(0.7),
    "softmax of columns": Option(0.8),
    "sigma is softmax": Option(0.9),
    # Which definition is meant
    "later definitions": Option(0.3),
    "definition": Option(0.7, "with {} as on line {}"),
    "same arguments": Option(0.3),
    "back then": Option(0.05),  # the other names too, as they stood at that definition
    "far definition": Option(1.1, "with {} as on line {}", is_slippery=True, convicts=False),
    "no definitions": Option(0.55),
    "this section": Option(0.5),
    "undefined": Option(1.0),
    "unrelated": Option(0.3),
    "related": Option(0.5),
    "other branch": Option(1.0, convicts=False),
    "more variables": Option(0.5),
    "entrywise dependence": Option(0.9, is_slippery=True),
    "scalar function": Option(0.8),
    "recomputed": Option(0.4),
    "no values": Option(0.5),
    "as stated": Option(1.0, "taking {} from line {} as it stands"),
    # Conditions
    "equal": Option(0.45, "{} = {}", is_condition=True),
    "unequal": Option(0.45, "{} ≠ {}", is_condition=True),
    "sums to one": Option(0.5, "Σ{} = 1", is_condition=True),
    "columns sum to one": Option(0.9, "Σ{} = 1", is_condition=True),
    "symmetric": Option(0.6, "{} is symmetric", is_condition=True),
    "one-hot": Option(1.05, "{} is one-hot", is_condition=True),
    "binary": Option(1.05, "{} is 0 or 1", is_condition=True),
    "true class": Option(1.1, "{} is one-hot and {} is the true class", is_condition=True),
    "other class": Option(1.15, "{} is one-hot and {} is not the true class", is_condition=True),
    "label": Option(0.9, "{1} is the true class {0}", is_condition=True),
    "other label": Option(0.9, "{1} is not the true class {0}", is_condition=True),
    "direct": Option(1.2, "the other names in each definition are held constant", is_condition=True),
    "held": Option(1.15, "{} is held constant", is_condition=True),
    "value": Option(1.0, "{} has the value on line {}", is_condition=True),
    "example": Option(1.25, "the names have the values of the example", is_condition=True),
    "one example": Option(1.3, "the sum over {} has a single example", is_condition=True),
    "standard function": Option(1.0, "{} is the {} function", is_condition=True),
}

Choice = tuple[Hashable, ...]  # an option's name, then its subject
Reading = frozenset[Choice]


def option(choice: Choice) -> Option:
    return OPTIONS[str(choice[0])]


def cost(reading: Reading) -> float:
    return sum(option(choice).cost for choice in reading)


def strain(reading: Reading) -> float:
    """How far the notation is bent, conditions aside."""
    return sum(option(choice).cost for choice in reading if not option(choice).is_condition)


def conditions(reading: Reading) -> list[Choice]:
    return sorted((choice for choice in reading if option(choice).is_condition), key=str)
