"""SymPy nodes for index notation. SymPy does the scalar algebra, and takes each of these for one factor."""

from derive.core.nodes.binder import (
    Along,
    Largest,
    OpaqueFactor,
    Product,
    Reduction,
    Total,
    free_indices,
    height,
    parts,
    rename,
)
from derive.core.nodes.indices import Index, Size, first_of, fresh, last_of, resize
from derive.core.nodes.scalars import (
    COMPARISONS,
    Arbitrary,
    Cases,
    Delta,
    Determinant,
    Entry,
    Group,
    Guard,
    Inverse,
    Label,
    OneStep,
    Partial,
    Stopped,
    complement,
    in_order,
    selects,
    sort_key,
)
from derive.core.nodes.traversal import (
    inside,
    map_parts,
    moving_names,
    names,
    open_parts,
    opened,
    rewrite,
    walk,
    without,
)

__all__ = [
    "Along", "Arbitrary", "COMPARISONS", "Cases", "Delta", "Determinant", "Entry", "Group",
    "Guard", "Index", "Inverse", "Label", "Largest", "OneStep", "OpaqueFactor", "Partial", "Product",
    "Reduction", "Size", "Stopped", "Total", "complement", "first_of", "free_indices", "fresh", "height",
    "in_order", "inside", "last_of", "map_parts", "moving_names", "names", "open_parts", "opened", "parts",
    "rename", "resize", "rewrite", "selects", "sort_key", "walk", "without",
]  # fmt: skip
