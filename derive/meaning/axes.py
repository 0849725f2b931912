"""Sizes follow from use. Axes that meet are one, and each is as long as the sums and shifts on it demand."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from sympy import Expr, S, ceiling, floor

from derive.core.nodes import Index, Size, free_indices
from derive.meaning.choices import Misfit, refuse
from derive.meaning.extents import Extent, name_sizes
from derive.syntax.tree import Node

OUTSIDE = "this reads entries outside the array; give the bounds under which they all exist"


class Claim(NamedTuple):
    """Entries that must exist. `owner` is the letter that runs over just these, if one does."""

    low: Expr | None
    high: Expr | None
    node: Node
    owner: Hashable = None


class Window(NamedTuple):
    """`array` is read at `position`, for every value of `slider` that keeps it inside."""

    array: Expr
    position: Expr
    slider: Index
    node: Node


@dataclass
class _Axis:
    length: Expr | None = None  # as declared
    spans: list[Claim] = field(default_factory=list)
    rules: list[tuple[Callable[[], Extent], Node]] = field(
        default_factory=list
    )  # that follow from other axes
    fallback: Callable[[], Extent] | None = None
    above: str = ""

    @property
    def symbolic(self) -> Expr | None:
        """The n of an axis that ends at n or n − 1."""
        ends = [self.length, *(span.high for span in self.spans)]
        return next((end.as_coeff_Add()[1] for end in ends if end is not None and not end.is_number), None)


class Axes:
    def __init__(self) -> None:
        self._parent: dict[Expr, Expr] = {}
        self._axes: dict[Expr, _Axis] = {}
        self._letters: dict[Expr, str] = {}
        self._serial = count()
        self._windows: list[Window] = []
        self._extents: dict[Expr, Extent | None] = {}
        self._origins: dict[Expr, Expr] = {}
        self.aliases: dict[Expr, Expr] = {}  # named sizes that follow from others

    def unknown(self, letter: str = "", above: str = "") -> Expr:
        size = Size(f"?{len(self._parent)}", named=False)
        self._parent[size], self._axes[size], self._letters[size] = size, _Axis(above=above), letter
        return size

    def index(self, size: Expr) -> Index:
        """A fresh index. They are numbered alike in every reading, so that SymPy's caches serve again."""
        return Index(f"~-{next(self._serial):06}", size)

    def of_length(self, length: Expr) -> Expr:
        size = self.unknown()
        self._axes[size].length = length
        return size

    def following(self, rule: Callable[[], Extent], node: Node) -> Expr:
        """An axis whose extent follows from others, as that of `x[1:]` does."""
        size = self.unknown()
        self._axes[size].rules.append((rule, node))
        return size

    def find(self, size: Expr) -> Expr:
        while self._parent[size] is not size:
            size = self._parent[size]
        return size

    def _axis(self, size: Expr) -> _Axis:
        return self._axes[self.find(size)]

    def known_length(self, size: Expr) -> Expr | None:
        axis = self._axis(size)
        return axis.length if axis.length is not None else axis.symbolic

    def same(self, first: Expr, second: Expr) -> bool:
        length = self.known_length(first)
        return self.find(first) is self.find(second) or (
            length is not None and length == self.known_length(second)
        )

    def differ(self, first: Expr, second: Expr) -> bool:
        lengths = self.known_length(first), self.known_length(second)
        return None not in lengths and lengths[0] != lengths[1]

    def equate(self, first: Expr, second: Expr, node: Node) -> None:
        """Two axes meet, as those of x and y do in `x_i y_i`."""
        first, second = self.find(first), self.find(second)
        if first is second:
            return
        keep, drop = self._axes[first], self._axes[second]
        are_declared = keep.length is not None and drop.length is not None
        ends = (keep.length, drop.length) if are_declared else (keep.symbolic, drop.symbolic)
        if None not in ends and ends[0] != ends[1]:
            raise _clash(*ends, node)
        self._parent[second] = first
        del self._axes[second]
        keep.length = drop.length if keep.length is None else keep.length
        keep.spans += drop.spans
        keep.rules += drop.rules
        keep.fallback, keep.above = keep.fallback or drop.fallback, keep.above or drop.above

    def claim(self, size: Expr, span: Claim) -> None:
        """Some entries must exist, as entry 3 does for `x_3`."""
        other = self.unknown()
        self._axes[other].spans.append(span)
        self.equate(size, other, span.node)

    def fall_back(self, size: Expr, rule: Callable[[], Extent]) -> None:
        """The extent to take if nothing else is known of the axis."""
        self._axis(size).fallback = rule

    def slide(self, window: Window) -> None:
        self._windows.append(window)

    def reach(self, position: Expr) -> tuple[Expr, Expr]:
        """The least and the greatest value of an affine expression of indices."""
        low, high = {}, {}
        for index in free_indices(position):
            extent = self.extent(index.size)
            ends = extent.first, extent.last
            low[index], high[index] = ends if position.coeff(index) > 0 else ends[::-1]
        return position.xreplace(low).expand(), position.xreplace(high).expand()

    def extent(self, size: Expr) -> Extent:
        """Where the axis starts, and how long it is."""
        root = self.find(size)
        if root not in self._extents:
            self._extents[root] = None
            self._extents[root] = self._work_out(root)
        if (extent := self._extents[root]) is None:
            raise refuse(OUTSIDE, next((window.node for window in self._windows), Node()))
        return extent

    def _work_out(self, root: Expr) -> Extent:
        axis = self._axes[root]
        found = [(rule(), node) for rule, node in axis.rules]
        if windows := [window for window in self._windows if self.find(window.slider.size) is root]:
            found.append((self._slid(windows), windows[0].node))
        if not found:
            is_bare = axis.length is None and not any(span.high is not None for span in axis.spans)
            is_bare &= not any(self.find(window.array) is root for window in self._windows)
            return axis.fallback() if axis.fallback and is_bare else self._claimed(root)
        extent = found[0][0]
        for other, node in found:
            if (other.length - extent.length).expand() != 0:
                raise _clash(extent.length, other.length, node)
        node = found[0][1]
        if axis.length is not None:
            self._alias(axis.length, extent.length, node)
        for span in axis.spans:
            if span.low is not None and not (span.low - extent.first).is_nonnegative:
                raise refuse(OUTSIDE, span.node)
            if span.high is not None and not span.high.is_number and axis.length is None:
                self._alias(span.high, extent.last, span.node)
        return extent

    def _alias(self, written: Expr, value: Expr, node: Node) -> None:
        r"""A size that was named follows from others: the m of `\sum_{t=1}^m x_{t+k}`."""
        offset, name = written.xreplace(self.aliases).as_coeff_Add()
        if (offset + name - value).expand() != 0:
            if not isinstance(name, Size) or name.name.isdigit() or value.has(name):
                raise _clash(written, value, node)
            self.aliases[name] = value - offset

    def _claimed(self, root: Expr) -> Extent:
        """The least extent that holds all that was claimed of the axis."""
        axis = self._axes[root]
        lows = [span.low for span in axis.spans if span.low is not None]
        highs = [span.high for span in axis.spans if span.high is not None]
        first = (
            min([S.One, *(low for low in lows if low.is_number)]) if lows else self._origins.get(root, S.One)
        )
        first = next((low for low in lows if low.is_negative and not low.is_number), first)  # from −K to K
        if axis.length is not None:
            extent = Extent(first, axis.length)
        elif (name := axis.symbolic) is not None:
            ends = [high - name for high in highs if not high.is_number] + [
                min(first, S.One) - 1
            ] * first.is_number
            extent = Extent(first, name + max(ends) - first + 1)
        elif any(span.owner and span.high is not None for span in axis.spans):
            extent = Extent(first, max(highs) - first + 1)
        else:
            extent = Extent(first, root)
        for span in (span for span in axis.spans if span.high is not None):
            if (span.high - extent.last).is_positive:
                raise refuse(
                    f"sizes clash: this goes up to {span.high}, on an axis of size {extent.length}", span.node
                )
        return extent

    def _slid(self, windows: list[Window]) -> Extent:
        """The values of t for which every `x_{t+k}` exists."""
        claimed = [span.low for span in self._axis(windows[0].slider.size).spans if span.low is not None]
        parts = [
            (w, w.position.coeff(w.slider), w.position - w.position.coeff(w.slider) * w.slider)
            for w in windows
        ]
        for _, _, rest in parts:  # a kernel counts from 0 unless the text says otherwise
            self._origins |= {self.find(index.size): S.Zero for index in free_indices(rest)}
        firsts, lasts = [], []
        for window, stride, rest in parts:
            if not (stride.is_Integer and stride > 0):
                raise refuse("a stride must be a positive whole number", window.node)
            low, high = self.reach(rest)
            least = min(
                [self.reach(r)[0] for w, _, r in parts if w.array == window.array],
                key=lambda x: x.as_coeff_Add()[0],
            )
            # Count the array's entries so that the first window starts at its first.
            origins = [o for o in (S.One, S.Zero) if ((o - least) / stride).is_Integer]
            origins = [o for o in origins if (o - least) / stride in claimed] or origins or [S.One]
            self._origins.setdefault(self.find(window.array), origins[0])
            array = self.extent(window.array)
            firsts.append(ceiling((array.first - low) / stride))
            lasts.append(floor(((array.last - high) / stride).together()))
        if not all((end - ends[0]).expand().is_number for ends in (firsts, lasts) for end in ends):
            raise refuse("it is unclear how far this index runs; give its bounds", windows[0].node)
        first, last = (
            max(firsts, key=lambda x: (x - firsts[0]).expand()),
            min(lasts, key=lambda x: (x - lasts[0]).expand()),
        )
        return Extent(first, (last - first + 1).expand())

    def partial_spans(self) -> set[tuple[Hashable, str]]:
        """The letters whose bounds leave part of their axis out, each with that end."""
        for root in list(self._axes):
            if any(self.find(window.slider.size) is root for window in self._windows):
                self.extent(root)  # first, since they choose where other axes start
        found = set()
        for root, axis in self._axes.items():
            extent = self.extent(root)
            for span in (span for span in axis.spans if span.owner):
                ends = ("low", span.low, extent.first), ("high", span.high, extent.last)
                found |= {
                    (span.owner, end)
                    for end, written, whole in ends
                    if written is not None and (written - whole).xreplace(self.aliases).expand() != 0
                }
        return found

    def free_lengths(self, sizes: Iterable[Expr]) -> set[Expr]:
        """The lengths that nobody named, and on which these axes depend."""
        return {part for size in sizes for part in self.extent(size).length.atoms(Size) if not part.named}

    def settled(self, named: Iterable[Size], taken_names: Iterable[str]) -> dict[Expr, Expr]:
        """The final size for each one handed out or named, with a name and letters unlike the given names."""
        extents = {
            root: Extent(*(e.xreplace(self.aliases) for e in self.extent(root))) for root in self._axes
        }
        letters: dict[Extent, dict[str, None]] = {}
        for size, letter in self._letters.items():
            letters.setdefault(extents[self.find(size)], {}).update(dict.fromkeys(filter(None, [letter])))
        above = {extents[root]: axis.above for root, axis in self._axes.items() if axis.above}
        final, by_extent = name_sizes(letters, above, self.aliases, list(named), taken_names)
        return final | {size: by_extent[extents[self.find(size)]] for size in self._parent}


def _clash(first: Expr, second: Expr, node: Node) -> Exception:
    return Misfit(f"sizes clash: an axis of size {first} meets one of size {second}", node.start)
