"""The names that the running text calls matrices."""

import re

_CAPITAL = r"\$(?:\\(?:mathbf|bm|boldsymbol|bf)\b)?\W*([A-Z])\W*\$"
_NAMES = rf"{_CAPITAL}(?:(?:,|,? and|和|、) ?{_CAPITAL})*"
_SIZE = r"(?:\$[^$]*\\times[^$]*\$)"
_ADJECTIVE = r"(?:an?|the|two|any|both|real|square|invertible|symmetric|arbitrary|weight|design|data)"
_AS_MATRICES = re.compile(
    rf"(?:[Mm]atri(?:x|ces)|矩阵|行列|행렬|матриц[аы]) ?{_NAMES}"
    rf"|(?<!of ){_NAMES},? (?:(?:is|are|be) |\()(?:(?:{_ADJECTIVE}|{_SIZE}) ){{0,4}}matri(?:x|ces)"
)


def matrices_in(text: str) -> set[str]:
    """A and B, from "for square matrices $A$ and $B$" or "$A$ is an $n \\times n$ matrix"."""
    return {name for match in _AS_MATRICES.finditer(text) for name in re.findall(_CAPITAL, match[0])}
