"""What authors take for granted of labels and probabilities."""

import re
from collections.abc import Iterator, Mapping
from itertools import cycle, islice

import numpy as np
from sympy import Expr, Pow, exp, log

from derive.core.contents import atoms
from derive.core.nodes import Delta, Entry, Index, names, walk
from derive.document import unicode_math
from derive.meaning.spelling import bare
from verify.notes.testing.condition import Condition
from verify.notes.testing.points import Shaper
from verify.notes.testing.rows import Row
from verify.notes.testing.trial import Trial

_LABELS = ("y", "t", "Y", "T", "I")
_SHARES = (*_LABELS, "p", "q", "pi", "P", "Q", "alpha", "gamma", "w")
BOTH_SIGNS = re.compile(r"(\\pm|±) ?1|[-−]1(,| and| or) ?\+?1\b|1(,| and| or) ?[-−]1\b")
_ONE_HOT = re.compile(r"one.hot|1.of.K", re.I)


def _summing_to_one(axis: int) -> Shaper:
    return lambda x, _: x / x.sum(axis, keepdims=True)


def drawn_from(values: list[float]) -> Shaper:
    """They take turns, within an array and from point to point: by chance, one value might never come up."""
    turns = cycle(values)
    return lambda x, random: np.reshape(random.sample(list(islice(turns, x.size)), x.size), x.shape)


def _one_hot(axis: int) -> Shaper:
    return lambda x, _: (x == x.max(axis, keepdims=True)).astype(float)


def of_labels(trial: Trial, inputs: Mapping[str, Entry]) -> Iterator[Condition]:
    for name, entry in inputs.items():
        is_label, shown = bare(name) in _LABELS and not name.startswith("\\hat"), unicode_math(name)
        is_label &= (
            trial.has(exp, log)
            or _is_in_a_power(trial, name)
            or any(other.startswith(r"\hat") or bare(other) == "p" for other in trial.formula.entries)
        )
        is_label &= not _divides(trial, name)
        axes = [-1, 0][: len(entry.shape)] if bare(name) in _SHARES else []
        for axis in axes:
            fits = bare(name) not in ("alpha", "gamma", "w")
            yield Condition(
                f"Σ{shown} = 1", fits, {name: _summing_to_one(axis)}, stated_by=_ONE_HOT if is_label else None
            )
        if not is_label:
            if name.partition("_")[0] == "y" and len(inputs) > 1:
                yield Condition(
                    f"{shown} is −1 or 1", False, {name: drawn_from([-1.0, 1.0])}, stated_by=BOTH_SIGNS
                )
            continue
        if not entry.shape and "_" in name:
            yield Condition(f"{shown} = 1", True, {name: lambda x, _: np.ones_like(x)})
        for axis in axes:
            yield Condition(f"{shown} is one-hot", True, {name: _one_hot(axis)})
        for text, values in (("0 or 1", [0.0, 1.0]), ("−1 or 1", [-1.0, 1.0])):
            yield Condition(
                f"{shown} is {text}",
                text == "0 or 1" and not entry.shape or _is_in_a_power(trial, name),
                {name: drawn_from(values)},
            )
        for letter, index in trial.letters.items() if len(entry.shape) == 1 else ():
            for value, text in (
                ((1, "the true class"), (0, "not the true class")) if index.size == entry.shape[0] else ()
            ):

                def selects(row: Row, name: str = name, index: Expr = index, value: int = value) -> bool:
                    return index in row.place and row.point.table(name)[(row.place[index],)] == value

                yield Condition(
                    f"{letter} is {text}",
                    True,
                    {name: _one_hot(-1)},
                    selects=selects,
                    case=(frozenset([letter]), bool(value)),
                )
    for name, size in trial.formula.labels.items():
        shape = trial.formula.inputs[name].shape
        examples = [index for index in trial.indices if (index.size,) == shape and index.size != size]
        for letter, index in trial.letters.items():
            is_general = any(part.has(index) and name in names(part) for part in trial.right.atoms(Delta))
            is_case = index.size == size and len(examples) == len(shape) and not is_general and letter != name
            for is_same in (True, False) if is_case else ():

                def is_class(
                    row: Row,
                    name: str = name,
                    index: Expr = index,
                    is_same: bool = is_same,
                    at: list[Index] = examples,
                ) -> bool:
                    label = (
                        row.point.table(name)[tuple(row.place[own] for own in at)]
                        + row.point.along(index.size).start
                    )
                    return index in row.place and (row.place[index] == label) == is_same

                yield Condition(
                    f"{letter} {'=' if is_same else '≠'} {unicode_math(name)}",
                    True,
                    selects=is_class,
                    case=(frozenset([letter, name]), is_same),
                )


def _divides(trial: Trial, name: str) -> bool:
    """As a temperature T does."""
    powers = (power for body in trial.bodies for power in atoms(body, Pow))
    return any(power.base == Entry(name) and power.exp == -1 for power in powers)


def _is_in_a_power(trial: Trial, name: str) -> bool:
    exponents = [
        part.args[-1] for body in trial.bodies for part in walk(body) if part.is_Pow or part.func is exp
    ]
    return any(
        isinstance(part, Entry) and part.name == name for exponent in exponents for part in walk(exponent)
    )
