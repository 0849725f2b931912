"""Walk and rebuild nests of containers: tuples, lists, mappings, dataclasses and JAX's pytrees."""

import copy
import dataclasses
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

Route = tuple[Any, ...]  # the keys that lead from the top of a nest to one of its parts


class PlainKey(str):
    """A key that is printed as it stands, such as `.weight`, and not as a subscript."""


def name_of(route: Route, root: str = "x") -> str:
    if route and isinstance(route[0], PlainKey) and not route[0].startswith((".", "[")):
        root = ""
    return root + "".join(key if isinstance(key, PlainKey) else f"[{key!r}]" for key in route)


def parts_of(node: Any) -> dict[Any, Any] | None:
    """What a container holds, by key, or None for a leaf. A nested list of plain numbers is a leaf."""
    if isinstance(node, Mapping):
        return dict(node)
    if isinstance(node, tuple | list):
        return None if _is_plain(node) else dict(enumerate(node))
    if registered := _as_pytree(node):
        return {PlainKey(key): child for (key,), child in registered[0]}
    if dataclasses.is_dataclass(node) and not isinstance(node, type):
        return {
            PlainKey(f".{field.name}"): getattr(node, field.name, None) for field in dataclasses.fields(node)
        }
    return None


def leaves(node: Any, route: Route = ()) -> Iterator[tuple[Route, Any]]:
    parts = parts_of(node)
    if parts is None and node is not None:
        yield route, node
    for key, part in (parts or {}).items():
        yield from leaves(part, (*route, key))


def map_leaves(change: Callable[[Route, Any], Any], node: Any, route: Route = ()) -> Any:
    """A nest of the same types, with each leaf changed. A container in which nothing changes is kept."""
    parts = parts_of(node)
    if parts is None:
        return None if node is None else change(route, node)
    changed = {key: map_leaves(change, part, (*route, key)) for key, part in parts.items()}
    return node if all(changed[key] is parts[key] for key in parts) else _rebuild(node, changed)


def _is_plain(node: Any) -> bool:
    return all(map(_is_plain, node)) if isinstance(node, list) else np.isscalar(node)


def _as_pytree(node: Any) -> tuple[list[Any], Any] | None:
    """The keyed children and the structure of a class that is registered with JAX."""
    tree_util = sys.modules.get("jax.tree_util")
    if tree_util is None or node is None or tree_util.all_leaves([node]):
        return None
    return tree_util.tree_flatten_with_path(node, is_leaf=lambda child: child is not node)


def _rebuild(node: Any, parts: dict[Any, Any]) -> Any:
    if isinstance(node, dict):
        twin = copy.copy(node)  # keeps a subclass, and the factory of a defaultdict
        for key, part in parts.items():
            twin[key] = part
        return twin
    if isinstance(node, tuple | list):
        return getattr(node, "_make", type(node))(list(parts.values()))  # _make builds a named tuple
    if isinstance(node, Mapping):
        try:
            return type(node)(parts)  # type: ignore[call-arg]
        except TypeError:  # a view of something else, such as an .npz file
            return parts
    if registered := _as_pytree(node):
        return registered[1].unflatten(parts.values())
    twin = copy.copy(node)
    for label, part in parts.items():
        object.__setattr__(twin, label[1:], part)  # the dataclass may be frozen
    return twin
