"""Figures as PNG files. matplotlib is imported only when one is drawn."""

import io
import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from derive.document.model import Figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's colours, which most colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#000000")
_DPI = 200
_GRID = 200  # points along each side of the plane


def file_name(figure: Figure, stem: str) -> str:
    """The name of the figure's file beside the document `stem`, free of what TeX or Markdown would act on."""
    return re.sub(r"[^A-Za-z0-9_-]", lambda match: f"-{ord(match[0]):x}", f"{stem}-{figure.name}") + ".png"


@lru_cache(maxsize=16)
def png(figure: Figure) -> bytes:
    """The same bytes each time, whatever the user's matplotlib settings are."""
    import matplotlib.figure
    import matplotlib.style
    from matplotlib.rcsetup import cycler

    settings = {"font.size": 9, "axes.titlesize": 9, "axes.prop_cycle": cycler(color=COLOURS)}
    with matplotlib.style.context(["default", settings]):
        canvas = matplotlib.figure.Figure(figsize=figure.size, layout="constrained")
        figure.draw(canvas)
        stream = io.BytesIO()
        canvas.savefig(stream, format="png", dpi=_DPI, metadata={"Software": None})
    return stream.getvalue()


def draw_regions(
    axes: "Axes",
    scores: Callable[[np.ndarray], np.ndarray],
    points: ArrayLike | None = None,
    labels: ArrayLike | None = None,
    limits: Sequence[float] = (-3.0, 3.0),
) -> None:
    """Shade a square of the plane by the class that scores highest, and plot `points` by their labels.

    `scores` maps points of shape (n, 2) to logits or probabilities of shape (n, C).
    """
    side = np.linspace(limits[0], limits[1], _GRID)
    grid = np.stack(np.meshgrid(side, side), axis=-1)
    values = np.asarray(scores(grid.reshape(-1, 2))).reshape(_GRID, _GRID, -1)
    for winner in np.unique(values.argmax(axis=-1)):
        # The zero line of the margin runs between grid points, so boundaries come out smooth.
        margin = values[..., winner] - np.delete(values, winner, axis=-1).max(axis=-1)
        colour = COLOURS[winner % len(COLOURS)]
        axes.contourf(side, side, margin, levels=[0, np.inf], colors=[colour], alpha=0.25)
        axes.contour(side, side, margin, levels=[0], colors="0.3", linewidths=0.6)
    if points is not None:
        colours = "0.2" if labels is None else np.take(COLOURS, np.asarray(labels), mode="wrap")
        across, up = np.asarray(points).T
        axes.scatter(across, up, c=colours, s=9, edgecolors="white", linewidths=0.3)
    axes.set(xlim=limits, ylim=limits, aspect="equal", xlabel="$x_1$", ylabel="$x_2$")
