"""The names that generated code may use, and generated code as a function."""

import inspect
from functools import partial, update_wrapper
from typing import Any, Self

from derive.runtime import arguments, linear_algebra, places, scans, special, summing, troubles
from derive.runtime.blocks import in_blocks

LIBRARY: dict[str, Any] = {
    name: member
    for module in (arguments, linear_algebra, places, scans, special, summing, troubles)
    for name, member in vars(module).items()
    if not name.startswith("__")
} | {"in_blocks": in_blocks}


def source_of(name: str) -> str:
    """That of one of our functions in `LIBRARY`, for a stand-alone module. Empty for any other name."""
    is_ours = getattr(LIBRARY.get(name), "__module__", "").startswith("derive.")
    return inspect.getsource(LIBRARY[name]).rstrip() if is_ours else ""


class Generated(partial[Any]):
    """The function `name` that some source defines. It is pickled as that source."""

    _made_from: tuple[str, str]

    def __new__(cls, source: str, name: str) -> Self:
        namespace = {**LIBRARY, "__name__": __name__}
        # The source holds none of the user's text but checked identifiers and quoted strings.
        exec(compile(source, "<gradsteps>", "exec"), namespace)
        function = super().__new__(cls, namespace[name])
        update_wrapper(function, namespace[name])
        function._made_from = source, name
        return function

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._made_from

    def __repr__(self) -> str:
        return f"<generated function {self._made_from[1]}>"
