"""Which names the sentences of a section give a property, such as being symmetric or fixed."""

import re
from collections.abc import Collection, Iterable

from derive.meaning import habits
from derive.meaning.spelling import bare
from verify.notes.judging.links import Link
from verify.notes.scoping.versions import Version
from verify.notes.testing.provisos import SYMMETRIC

_SENTENCE = re.compile(r"(?:\$[^$]*\$|[^.。\n])+")
_MATH = re.compile(r"\$([^$]*)\$")
_CAPITAL = re.compile(r"(?<![A-Za-z])(?:[A-Z]|Sigma|Lambda)(?![A-Za-z])")
_FIXED = re.compile(
    r"\b(fix(ed|e|o|a)?|constante?|konstant|fest|frozen)\b|固定|常数|一定|고정|상수|постоянн", re.I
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
    return letters <= set().union(*named) or not (all(named) or is_data)


def is_said_to_be_fixed(version: Version, link: Link) -> bool:
    """By its name, or in a sentence with no math that stands beside its definition or the step."""
    context, letter = link.context, bare(version.key.stem)
    if context.says(_STOPPED, link.line):
        return True
    mentioned = map(_math_in, _sentences(_FIXED, context.texts_until(link.line)))
    if any(letter in re.findall("[A-Za-z]+", math) for math in mentioned):
        return True
    beside = (text for line in (version.line, link.line) for text in (line.chain.before, line.chain.after))
    return any(not _math_in(sentence) for sentence in _sentences(_FIXED, beside))


def _sentences(words: re.Pattern[str], texts: Iterable[str]) -> list[str]:
    return [sentence for text in texts for sentence in _SENTENCE.findall(text) if words.search(sentence)]


def _math_in(sentence: str) -> str:
    return " ".join(_MATH.findall(sentence))
