"""Where an exported module gets the length of each axis from, and what it checks about them."""

from collections.abc import Iterable, Mapping

from sympy import Expr, floor

from derive.codegen.variables import Variables
from derive.core.nodes import Entry, Size, sort_key


class Lengths:
    def __init__(self, inputs: Mapping[str, Entry], needed: Iterable[Expr], variables: Variables) -> None:
        self.code: dict[Size, str] = {}  # for each, in terms of the arrays and of those before it
        self.counts: list[Size] = []  # no array fixes these, so they are arguments
        self.faults: list[tuple[str, str]] = []  # a test, and the message if it is true
        self._size = variables.size
        self._shapes = {variables.input(name): entry.shape for name, entry in inputs.items()}
        for name, entry in inputs.items():
            for axis, size in enumerate(entry.shape):
                if _sizes(size):
                    self.code.setdefault(size, f"{variables.input(name)}.shape[{axis}]")
        every = list(dict.fromkeys(size for root in (*self.code, *needed) for size in _sizes(root)))
        rules = [size for size in every if size.length is not None]
        while True:
            if usable := next((size for size in rules if self._follow(size)), None):
                rules.remove(usable)
            elif free := [size for size in every if size not in self.code and size not in self.counts]:
                self.counts.append(min(free, key=lambda size: size.length is not None))
            else:
                break

    def assignments(self) -> dict[tuple[str, ...], str]:
        """Code for the lengths, by their variables. An array that gives all its own is unpacked."""
        whole, rest = {}, dict(self.code)
        for array, shape in self._shapes.items():
            if shape[1:] and all(rest.get(size) == f"{array}.shape[{k}]" for k, size in enumerate(shape)):
                whole[tuple(map(self._size, shape))] = f"{array}.shape"
                rest = {size: code for size, code in rest.items() if size not in shape}
        return whole | {(self._size(size),): code for size, code in rest.items()}

    def _follow(self, size: Size) -> bool:
        """Use the rule for this size, to find it or one that it follows from, or else to check it."""
        length, known, text = size.length, {*self.code, *self.counts}, self._size
        assert length is not None
        unknown = [other for other in length.atoms(Size) if _sizes(other) and other not in known]
        if size not in known and not unknown:
            self.code[size] = text(length)
            self.faults.append((f"{text(size)} < 0", f"{text(length)} must be at least 0"))
            return True
        if size in known and len(unknown) == 1 and not length.has(floor):
            (other,) = unknown
            slope = length.diff(other)
            if not slope.has(other):
                rest = text((size - length + slope * other).expand())
                self.code[other], unknown = rest if slope == 1 else f"({rest}) // ({text(slope)})", []
                self.faults.append((f"{text(other)} < 0", f"{text(other)} must be at least 0"))
        if unknown:
            return False
        self.faults.append((f"{text(size)} != {text(length)}", f"{text(size)} must be {text(length)}"))
        return True


def _sizes(expr: Expr) -> list[Size]:
    """Those that are not fixed numbers, each after the ones that it follows from."""
    own = [size for size in sorted(expr.atoms(Size), key=sort_key) if not size.name.isdigit()]
    return [found for size in own for found in (*([] if size.length is None else _sizes(size.length)), size)]
