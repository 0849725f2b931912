"""What follows from the ranges of indices alone: whether a position lies on an axis, and the like."""

from sympy import Add, Expr, Mul, S, floor

from derive.core.memory import memoized
from derive.core.nodes import Guard, Index, Label, Size, first_of, last_of


@memoized
def is_whole(expr: Expr) -> bool:
    """Whether it is made of indices, labels, sizes and whole numbers, so that it can be a position."""
    if expr.is_Add or expr.is_Mul:
        return all(map(is_whole, expr.args))
    return expr.is_Integer or isinstance(expr, Index | Label | Size | floor)


def is_derived(size: Expr) -> bool:
    """Whether the axis's length follows from other sizes, as that of a convolution's output does."""
    return isinstance(size, Size) and size.length is not None and size.length.has(Size)


def _runners(expr: Expr) -> set[Expr]:
    """The indices and labels in a position, without the indices inside the labels."""
    if isinstance(expr, Index | Label):
        return {expr}
    return set().union(*map(_runners, expr.args))


@memoized
def step_of(position: Expr, runner: Expr) -> Expr | None:
    """How far the position moves for each step of an index or label. None if that is not steady."""
    if not position.has(runner):
        return S.Zero
    step = (position.xreplace({runner: S.One}) - position.xreplace({runner: S.Zero})).expand()
    is_steady = not _runners(step) and not (position - step * runner).expand().has(runner)
    return step if is_steady else None


@memoized
def is_never_negative(gap: Expr) -> bool:
    """True if the whole number is at least 0 for all sizes and indices. False says nothing."""
    gap = gap.expand()
    for runner in sorted(_runners(gap), key=lambda runner: isinstance(runner, Index)):
        step = step_of(gap, runner)
        if step is None or not (step.is_nonnegative or step.is_nonpositive):
            return False
        end = first_of(runner.size) if step.is_nonnegative else last_of(runner.size)
        gap = gap.xreplace({runner: end}).expand()
    while not _grows_from_zero(gap):
        lengths = {size: size.length for size in gap.atoms(Size) if size.length is not None}
        if not lengths:
            return False
        gap = Add(*map(_at_most, Add.make_args(gap.xreplace(lengths).expand()))).expand()
    return True


def _grows_from_zero(gap: Expr) -> bool:
    """Whether no term is negative once each size is written as 1 plus something."""
    shifted = gap.xreplace({size: size + 1 for size in gap.atoms(Size)}).expand()
    return all(term.is_nonnegative for term in Add.make_args(shifted))


def _at_most(term: Expr) -> Expr:
    """A term that is no larger, without floor: x − 1 < ⌊x⌋ ≤ x."""
    return term.replace(floor, lambda x: x - (1 if term.as_coeff_Mul()[0] > 0 else 0))


@memoized
def at_least_zero(gap: Expr) -> Expr:
    """The guard gap ≥ 0 on a whole number, in the one form `small ≤ big` or `small < big`, or 1 or 0."""
    if is_never_negative(gap):
        return S.One
    if is_never_negative(-gap - 1):
        return S.Zero
    constant, rest = gap.expand().as_coeff_Add()
    big = Add(*(term for term in Add.make_args(rest) if term.as_coeff_Mul()[0] > 0))
    small, relation = big - rest, "leq"
    if constant < 0:
        constant, relation = constant + 1, "<"
    if small == 0 or (_runners(big) and not _runners(small)):
        return Guard(small - constant, big, relation)
    return Guard(small, big + constant, relation)


@memoized
def gap_of(guard: Expr) -> Expr | None:
    """For an inequality of whole numbers, what it says is at least 0."""
    if not isinstance(guard, Guard) or not all(map(is_whole, guard.args[:2])):
        return None
    gap = guard.args[1] - guard.args[0]
    return {"leq": gap, "<": gap - 1, "geq": -gap, ">": -gap - 1}.get(guard.relation)


@memoized
def ends(position: Expr, size: Expr) -> tuple[Expr, Expr]:
    """Two guards: that the position is not before the axis, and that it is not past it."""
    if isinstance(position, Index | Label) and position.size == size:
        return S.One, S.One
    last = last_of(size)
    if isinstance(size, Size) and size.length is not None and not (size.named or size.length.has(floor)):
        last = first_of(size) + size.length - 1  # the reader does not know the name
    return at_least_zero(position - first_of(size)), at_least_zero(last - position)


def on_axis(position: Expr, size: Expr) -> Expr:
    """1 where the position lies on the axis. A formula's axes are long enough for its numbered entries."""
    before, past = ends(position, size)
    return before if position.is_Integer and past is not S.Zero else Mul(before, past)
