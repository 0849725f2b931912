"""Names: as Python identifiers, and new ones that clash with nothing."""

import keyword
import re
from collections.abc import Container, Iterable, Sequence
from functools import lru_cache
from itertools import chain, count

ACCENTS = ("hat", "bar", "tilde", "dot", "ddot", "check", "mathring")
_FONTS = re.compile(r"\\(?:text|math[a-z]+|operatorname)(?![A-Za-z])")
_ACCENT = re.compile(rf"\\({'|'.join(ACCENTS)})(?![A-Za-z])")


@lru_cache(4096)
def python_name(name: str) -> str:
    r"""`\hat{y}` is y_hat, `\lambda` is lambda_, `W^{[1]}` is W1, `W_{1}` is W_1, `\text{loss}` is loss."""
    suffixes = "".join(f"_{accent}" for accent in reversed(_ACCENT.findall(name)))
    bare = _ACCENT.sub("", _FONTS.sub("", name)).replace("'", "_prime").replace("*", "_star")
    stem, _, layer = bare.partition("^")
    layer = layer.replace("+", "_plus_").replace("-", "_minus_")
    stem, layer = (re.sub(r"\W", "", re.sub(r"[ -]", "_", part), flags=re.ASCII) for part in (stem, layer))
    word = stem + suffixes + ("_" if layer[:1].isalpha() else "") + layer
    if not word.isidentifier():
        word = f"v{word}"
    return f"{word}_" if keyword.iskeyword(word) or word == "__debug__" else word


def in_words(items: Sequence[str]) -> str:
    """a, b and c"""
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def unused(candidates: Iterable[str], taken: Container[str], stem: str) -> str:
    """The first candidate that is not taken; failing those, a numbered `stem`."""
    numbered = (f"{stem}^{{({number})}}" for number in count(1))
    return next(name for name in chain(candidates, numbered) if name not in taken)


def unused_letter(preferred: Iterable[str], taken: Container[str]) -> str:
    """A letter for an index."""
    letters = [*preferred, *"kljirstuvabcpq"]
    primed = (letter + "'" * primes for primes in count(1) for letter in letters)
    return next(letter for letter in chain(letters, primed) if letter not in taken)
