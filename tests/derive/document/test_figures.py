import io
from dataclasses import replace

import matplotlib
import matplotlib.image
import numpy as np

from derive.document import Figure, draw_regions, sealed
from derive.document.figures import file_name, png


def test_bytes_do_not_depend_on_the_run_or_on_settings(document):
    (figure,) = document.figures()
    with matplotlib.rc_context({"font.size": 30, "axes.facecolor": "black"}):
        assert png(replace(figure)) == png(replace(figure)) == png(figure)
    assert png(replace(figure)) == png(figure)


def test_regions_lie_where_their_class_wins():
    def draw(figure):
        draw_regions(
            figure.add_axes((0, 0, 1, 1)), lambda points: points
        )  # the first wins below the diagonal
        figure.set_layout_engine("none")

    picture = matplotlib.image.imread(io.BytesIO(sealed(png(Figure("a", "", draw, (1, 1))), "png")))
    lower_right, upper_left = picture[150, 150, :3], picture[50, 50, :3]
    assert np.argmax(lower_right) == 2 and np.argmax(upper_left) == 0  # blue and orange


def test_file_names_are_harmless_and_distinct():
    names = {file_name(Figure("../a", "", print), stem) for stem in ("x y", "x%y", "x}y", "손", "실")}
    assert len(names) == 5
    assert not set("".join(names)) & set("/ %}")
