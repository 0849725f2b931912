"""Looking into an expression, and rebuilding it."""

from collections.abc import Callable, Container, Iterator

from sympy import Expr, Mul

from derive.core.memory import memoized
from derive.core.nodes.binder import Reduction, parts
from derive.core.nodes.indices import Index
from derive.core.nodes.scalars import Arbitrary, Entry, Guard, Label, Stopped


def without(product: Expr, factors: Container[Expr]) -> Expr:
    """The other factors of a product. SymPy's own division would multiply out the 2 (a + b) that is left."""
    return Mul(*(factor for factor in Mul.make_args(product) if factor not in factors), evaluate=False)


def walk(expr: Expr) -> Iterator[Expr]:
    """Every subexpression, outermost first. Those inside a reduction hold its canonical index."""
    pending = [expr]
    while pending:
        yield (expr := pending.pop())
        pending += parts(expr)[::-1]


@memoized
def inside(reduction: Reduction) -> tuple[Index, Expr]:
    """Like `open`, with the same index each time, so that other caches know the body again. Two sums that
    are opened side by side need `open`."""
    return reduction.open()


def open_parts(expr: Expr) -> tuple[Expr, ...]:
    return (inside(expr)[1],) if isinstance(expr, Reduction) else parts(expr)


def opened(expr: Expr) -> Iterator[Expr]:
    """Like `walk`, with each reduction opened, so that the subexpressions are fit to build on."""
    yield expr
    for part in open_parts(expr):
        yield from opened(part)


def map_parts(expr: Expr, change: Callable[[Expr], Expr]) -> Expr:
    """Rebuild `expr` from its changed parts. A reduction is opened first."""
    if isinstance(expr, Reduction):
        index, body = inside(expr)
        changed = change(body)
        return expr if changed == body else expr.over(changed, index)
    old = parts(expr)
    new = tuple(map(change, old))
    if new == old:
        return expr
    if isinstance(expr, Arbitrary):
        return Arbitrary(expr.name, expr.orders, *new)
    return expr.func(*new, *expr.args[len(new) :])


def rewrite(expr: Expr, change: Callable[[Expr], Expr | None]) -> Expr:
    """Replace each outermost subexpression for which `change` returns something."""
    changed = change(expr)
    return map_parts(expr, lambda part: rewrite(part, change)) if changed is None else changed


@memoized
def names(expr: Expr) -> frozenset[str]:
    """The names of the entries in `expr`, those that stand as labels included."""
    if isinstance(expr, Entry):
        return frozenset([expr.name]).union(*map(names, expr.indices))
    return frozenset().union(*map(names, expr.args))


@memoized
def moving_names(expr: Expr) -> frozenset[str]:
    """The names that `expr` can have a slope by: not those that only select, or are held constant."""
    if isinstance(expr, Entry):
        return frozenset([expr.name])
    if isinstance(expr, Guard | Label | Stopped):
        return frozenset()
    return frozenset().union(*map(moving_names, parts(expr)))
