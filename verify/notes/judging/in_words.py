"""What the sentences say: which names are symmetric or fixed, and how derivatives are laid out."""

import re
from collections.abc import Collection, Iterable

from derive.core.nodes import Partial, free_indices
from derive.meaning import habits
from derive.meaning.spelling import bare
from verify.notes.judging.links import Link
from verify.notes.scoping.context import INLINE_MATH, is_affirmed
from verify.notes.scoping.outline import Line
from verify.notes.scoping.versions import Version
from verify.notes.testing.matrix_conditions import ORTHOGONAL, SYMMETRIC
from verify.notes.testing.trial import Trial

_SENTENCE = re.compile(r"(?:\$[^$]*\$|[^.。\n])+")
_CAPITAL = re.compile(r"(?<![A-Za-z])(?:[A-Z]|Sigma|Lambda)(?![A-Za-z])")
_FIXED = re.compile(
    r"\b(fix(ed|e|o|a|ée?)?|constante?|(konstant|fest)(e[mnrs]?)?|frozen)\b|固定|常数|一定|고정|상수|постоянн",
    re.I,
)
_LAYOUT = re.compile(
    r"(?:(numerator|分子|분자)|(denominator|分母|분모))[ -]?(?:layout|布局|レイアウト|중심)", re.I
)
_STOPPED = re.compile(
    r"stop\w*.(the )?grad|detach|semi.gradient|no gradients? (flow|pass)|(n.t|not) (back.?propagate|flow)",
    re.I,
)


def is_said_of(matrices: Collection[str], quality: re.Pattern[str], link: Link) -> bool:
    """A sentence that names some matrices says nothing of the others. One that names none may mean any."""
    named = [
        set(_CAPITAL.findall(_math_in(sentence)))
        for sentence in _sentences(quality, link.context.texts_until(link.line))
    ]
    letters = {bare(name) for name in matrices}
    # Where a text speaks of a covariance, the data themselves are not symmetric.
    is_data = quality is SYMMETRIC and any(own.upper() in habits.DATA_MATRICES for own in letters)
    may_be_any = quality in (SYMMETRIC, ORTHOGONAL) and not (all(named) or is_data)
    return letters <= set().union(*named) or may_be_any


def names_its_layout(link: Link, trial: Trial) -> bool:
    """Whether the last layout that the text has named is the one that transposes this derivative."""
    left = trial.left
    is_a_jacobian = isinstance(left, Partial) and bool(free_indices(left.of))
    texts = (line.chain.before for line in reversed(link.context.outline.lines[: link.line.number + 1]))
    named = next(filter(None, map(_LAYOUT.findall, texts)), [])
    return bool(named) and all(bool(denominator) == is_a_jacobian for _, denominator in named)


def said_to_be_fixed(versions: list[Version], link: Link) -> list[Version]:
    """By their names, or in a sentence with no math that stands beside the step or their definition."""
    context = link.context
    if not versions or context.says(_STOPPED, link.line) or _fixes_without_naming(link.line):
        return versions
    mentioned = map(_math_in, _sentences(_FIXED, context.texts_until(link.line)))
    letters = {letter for math in mentioned for letter in re.findall("[A-Za-z]+", math)}
    return [own for own in versions if bare(own.key.stem) in letters or _fixes_without_naming(own.line)]


def _fixes_without_naming(line: Line) -> bool:
    beside = (line.chain.before, line.chain.after)
    return any(not _math_in(sentence) for sentence in _sentences(_FIXED, beside))


def _sentences(words: re.Pattern[str], texts: Iterable[str]) -> list[str]:
    return [
        sentence for text in texts for sentence in _SENTENCE.findall(text) if is_affirmed(words, sentence)
    ]


def _math_in(sentence: str) -> str:
    return " ".join(INLINE_MATH.findall(sentence))
