"""The words of the main report, around what the engine has worked out."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from sympy import S

from derive.core.latex import Printer
from derive.core.nodes import Index, Total, rename
from derive.document import Block, Document, Equations, Figure, Heading, Paragraph, draw_regions, prose
from derive.engine.matrix_form import matrix_equation
from derive.functions import hardmax, softmax
from derive.page import as_calculation
from derive.report.workings import EXAMPLE_CLASS, EXAMPLE_CLASSES, EXAMPLE_OUTPUT, EXAMPLE_SCORES, Workings

if TYPE_CHECKING:
    import matplotlib.figure

# For each panel of the figure, one row for each class: two weights and a bias.
_CLASSIFIERS = (
    [[-1.0, 0.3, 0.0], [1.0, 0.6, 0.2], [0.2, -1.2, 0.0]],
    [[-1.2, 0.8, 0.0], [0.9, 1.1, -0.3], [1.0, -0.9, 0.2], [-0.6, -1.1, 0.6]],
    [[0.0, 0.0, 1.2], [1.2, 0.3, 0.0], [-0.2, 1.2, 0.0], [-1.2, -0.1, 0.0], [0.3, -1.1, 0.0]],
)


def main_report() -> Document:
    w = Workings()
    return Document(
        "Softmax and cross-entropy", [*_layer(w), *_properties(w), *_loss(w), *_gradient(w), *_batch(w)]
    )


def _say(text: str) -> Paragraph:
    return Paragraph(prose(" ".join(text.split())))


def _matrix(rows: Iterable[Iterable[object]]) -> str:
    return r"\begin{bmatrix} " + r" \\ ".join(" & ".join(map(str, row)) for row in rows) + r" \end{bmatrix}"


def _column(values: Iterable[object]) -> str:
    return _matrix([value] for value in values)


def _layer(w: Workings) -> Iterator[Block]:
    t, total, activations = w.worked_layer()
    printer, entry = Printer(w.layer), w.layer.entries["t"]
    yield Heading("The softmax layer")
    yield _say(
        r"""A classifier chooses among $C$ classes, which we number from $1$ to $C$. Its last layer, layer
        $L$, has one unit for each class. Like any layer, it first computes a score for each unit from the
        activations of the layer before:"""
    )
    yield Equations([r"z^{[L]} = W^{[L]} a^{[L-1]} + b^{[L]}"])
    yield _say(
        r"""Scores can have any sign and size. To make probabilities of them, take the exponential of each,
        which gives a vector $t$ of positive numbers, and divide by the sum:"""
    )
    yield Equations([printer.statement(definition) for definition in w.layer.definitions])
    yield _say(
        r"""These two steps are the softmax activation function, $a^{[L]} = g^{[L]}(z^{[L]})$. Unlike most
        activation functions it takes a whole vector and returns one, as every output depends on every
        score."""
    )
    yield Heading("A worked example", 2)
    yield _say("Take four classes, and these scores:")
    powers, rounded = _column(f"e^{{{z}}}" for z in EXAMPLE_SCORES), _column(f"{value:.1f}" for value in t)
    normalised = _column(f"{value:.3f}" for value in activations)
    yield Equations(
        [
            rf"z^{{[L]}} = {_column(EXAMPLE_SCORES)}, \qquad t = {powers} \approx {rounded}",
            rf"{printer(Total.over(entry, *entry.indices))} \approx {total:.1f}, \qquad "
            rf"a^{{[L]}} \approx \frac{{t}}{{{total:.1f}}} \approx {normalised}",
        ]
    )
    yield _say(
        rf"""The first class gets the probability ${activations[0]:.3f}$. Compare the hard max, which puts a
        $1$ at the largest score and $0$ elsewhere. Softmax favours the same class, but it changes smoothly
        with the scores, and so it has a gradient to learn from."""
    )
    yield Equations([rf"\operatorname{{hardmax}}(z^{{[L]}}) = {_column(map(int, hardmax(EXAMPLE_SCORES)))}"])
    yield Heading("Without a hidden layer", 2)
    yield _say(
        """If the softmax layer reads the input directly, the scores are linear in the input. The predicted
        class changes where two scores are equal, so every boundary between two classes is a straight line."""
    )
    caption = (
        "The most probable class at each point of the plane, for three softmax layers with fixed weights."
    )
    yield Figure("regions", caption, _draw_regions, (6.0, 2.1))


def _draw_regions(figure: "matplotlib.figure.Figure") -> None:
    for axes, rows in zip(figure.subplots(1, len(_CLASSIFIERS)), _CLASSIFIERS, strict=True):
        draw_regions(axes, partial(_probabilities, np.array(rows)))
        axes.set_title(f"{len(rows)} classes")


def _probabilities(classifier: np.ndarray, points: np.ndarray) -> np.ndarray:
    return softmax(points @ classifier[:, :2].T + classifier[:, 2])


def _properties(w: Workings) -> Iterator[Block]:
    yield Heading("Three properties")
    yield _say(
        r"From here on the scores are any vector $z$, and we write $\hat{y}$ for the output of the layer:"
    )
    yield Equations([w.printer.statement(w.output)])
    yield _say("The outputs are positive, and they sum to $1$, so they are a probability distribution:")
    yield as_calculation(w.sum_to_one().steps, w.printer)
    yield _say(
        """Adding the same number $c$ to every score changes nothing. Programs use this to subtract the
        largest score, so that no exponential overflows."""
    )
    yield as_calculation(w.shift().steps, w.printer)
    yield _say(
        r"""With two classes, softmax is logistic regression on the difference of the scores, where $\sigma$
        is the logistic function. So softmax regression generalises logistic regression. For $C = 2$:"""
    )
    yield as_calculation(w.two_classes().steps, w.printer)


def _loss(w: Workings) -> Iterator[Block]:
    classes = range(1, len(EXAMPLE_OUTPUT) + 1)
    true_class = Index("c", w.j.size)
    yield Heading("The loss")
    yield _say(r"The cross-entropy loss, also called $L$, compares the output $\hat{y}$ with the label $y$:")
    yield Equations([w.printer.statement(w.loss)])
    yield _say(
        r"""A one-hot label has a $1$ at the true class, and $0$ elsewhere. If the true class is $c$, only one
        term of the sum is left:"""
    )
    yield Equations([w.printer.equation(w.loss.entry, w.one_hot_loss(true_class))])
    yield _say("For example, let the second of four classes be the true one:")
    label = _column(int(k == EXAMPLE_CLASS) for k in classes)
    probability = EXAMPLE_OUTPUT[EXAMPLE_CLASS - 1]
    yield Equations(
        [
            rf"y = {label}, \qquad \hat{{y}} = {_column(EXAMPLE_OUTPUT)}",
            rf"{w.printer.equation(w.loss.entry, w.one_hot_loss(S(EXAMPLE_CLASS)))} = -\log {probability}"
            rf" \approx {w.worked_loss():.3f}",
        ]
    )
    yield _say(
        """The only way to make this loss small is to give the true class a high probability. That is maximum
        likelihood estimation. The likelihood of the label is a product in which each wrong class has the
        exponent $0$, and its negative logarithm is the loss:"""
    )
    yield as_calculation(w.likelihood().steps, w.printer)
    yield Heading("The cost of a batch", 2)
    yield _say("For $m$ examples, put their labels side by side as the columns of a matrix, for instance:")
    rows = [[*(int(k == hot) for hot in EXAMPLE_CLASSES), r"\cdots"] for k in classes]
    yield Equations([rf"Y = {_matrix(rows)}"])
    yield _say(
        r"""So $Y$ has the shape $(C, m)$, and so has $\hat{Y}$, whose columns are the outputs. The cost is
        the mean of the $m$ losses:"""
    )
    yield Equations([w.batch[0].printer.statement(w.batch[0].value)])


def _gradient(w: Workings) -> Iterator[Block]:
    same, different = w.jacobian_cases()
    true, other = w.one_hot_gradient()
    entry, by_scores = w.jacobian.start, w.by_scores.start
    yield Heading("The gradient")
    yield _say(
        r"""Training needs the derivative of the loss by each score. The loss depends on the scores through
        $\hat{y}$, so we differentiate the softmax, then the loss, and join the two by the chain rule."""
    )
    yield Heading("The derivative of the softmax", 2)
    yield _say(r"The Kronecker delta $\delta_{ij}$ is $1$ if its indices are equal, and $0$ otherwise.")
    yield as_calculation(w.jacobian.steps, w.printer)
    yield _say("For $i = j$, raising a score raises its own probability:")
    yield Equations([w.printer.equation(rename(entry, {w.j: w.i}), same)])
    yield _say(r"For $i \neq j$, it lowers the probability of every other class:")
    yield Equations([w.printer.equation(entry, different)])
    yield Heading("The derivative of the loss", 2)
    yield as_calculation(w.by_output.steps, w.printer)
    yield Heading("The chain rule", 2)
    yield _say(
        """A score moves all the outputs, so the chain rule sums over them. The last step needs only that the
        label sums to $1$. That is true of one-hot labels, and of soft ones too."""
    )
    yield as_calculation(w.by_scores.steps, w.printer)
    yield _say("The gradient is the prediction minus the label. For the whole vector:")
    yield Equations(w.gradient.matrix_equations(), boxed=True)
    yield Heading("The same result from a one-hot label", 2)
    yield _say("Another route is to split the sum of the chain rule, and to use the zeros of the label.")
    yield as_calculation(w.split_by_class().steps, w.printer)
    yield _say("If $j$ is the true class, then $y_j = 1$, and all that is left of the sum is zeros:")
    yield Equations([w.printer.equation(by_scores, true)])
    yield _say(
        "If $j$ is any other class, then $y_j = 0$, and the sum keeps one term, that of the true class:"
    )
    yield Equations([w.printer.equation(by_scores, other)])
    yield _say(f"Both cases are needed, and together they say ${w.printer(w.by_scores.end)}$ again.")


def _batch(w: Workings) -> Iterator[Block]:
    by_scores, by_weights, by_bias = w.batch
    printer = by_scores.printer
    yield Heading("The backward pass for a batch", 2)
    yield _say(r"Column $n$ of each matrix belongs to example $n$. The layer before has $D$ units.")
    yield Equations([printer.statement(definition) for definition in by_scores.given.definitions[:2]])
    yield _say(
        r"""An example's scores change only its own loss, which enters the cost with the weight $1/m$. So the
        derivation above goes through for each column, with that factor, which is easy to forget:"""
    )
    yield as_calculation(by_scores.chains[-1].steps, printer)
    yield _say("Every example depends on the weights and the biases, so their gradients sum over the batch:")
    yield as_calculation(by_weights.chains[-1].steps, by_weights.printer)
    yield as_calculation(by_bias.chains[-1].steps, by_bias.printer)
    yield _say(
        r"""In matrix form, these are what programs call dZ, dW and db. The vector $\mathbf{1}$ is $m$ ones,
        so it adds up the columns."""
    )
    yield Equations(
        [str(matrix_equation(d.symbol, d.derivative.body, d.printer)) for d in w.batch], boxed=True
    )
