"""Verify gradients: in code, and in hand-written notes."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from verify.gradient import assert_backward, assert_gradient, check_backward, check_gradient
    from verify.notes import check_notes, check_text

__all__ = [
    "assert_backward",
    "assert_gradient",
    "check_backward",
    "check_gradient",
    "check_notes",
    "check_text",
]

_HOMES = {
    "assert_backward": "gradient",
    "assert_gradient": "gradient",
    "check_backward": "gradient",
    "check_gradient": "gradient",
    "check_notes": "notes",
    "check_text": "notes",
}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that checking a gradient does not wait for SymPy.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
