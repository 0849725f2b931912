"""A seeded search: random losses from the usual parts, on every back end, at hard points.

An error much larger than rounding the inputs could cause is a failure. Set GRADSTEPS_SEARCH to a number of
losses for a long run.
"""

import os
from random import Random

import numpy as np
import pytest

from derive import differentiate
from derive.core import number_systems
from derive.core.evaluator import Undefined
from derive.core.names import python_name

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

LONG = int(os.environ.get("GRADSTEPS_SEARCH", 0))
SOFTMAXES = [
    r"p_i = \frac{e^{z_i}}{\sum_k e^{z_k}}",
    r"p_i = \frac{e^{z_i / c}}{\sum_k e^{z_k / c}}",
    r"A = \log \sum_k e^{z_k}; p_i = e^{z_i - A}",
]
LINKS = [
    r"p_i = \sigma(z_i)",
    r"p_i = \frac{1}{1 + e^{x_i - z_i}}",
    r"p_i = \frac{1 + \tanh z_i}{2}",
    r"p_i = \Phi(z_i)",
    r"p_i = \frac{1}{2} (1 + \operatorname{erf}(z_i / \sqrt{2}))",
    r"p_i = 1 - \exp(-e^{z_i})",
    r"p_i = \exp(-e^{-z_i})",
    r"p_i = e^{-z_i^2}",
    r"p_i = \sigma(z_i) \sigma(x_i)",
]
# Each defines one probability q, or one for each i.
OF_LINKS = [
    r"q_i = p_i",
    r"q_i = 1 - p_i",
    r"q_i = y_i p_i + (1 - y_i)(1 - p_i)",
    r"q = 1 - \prod_i (1 - p_i)",
    r"q = \prod_i p_i",
]
OF_SOFTMAXES = [*OF_LINKS[:3], r"q = \sum_i y_i p_i", r"q = p_{o}", r"q = 1 - p_{o}"]
OF_PROBABILITIES = [
    r"\log Q",
    r"\log(1 - Q)",
    r"(1 - Q)^{c} \log Q",
    r"(1 - Q)^2 \log Q",
    r"Q^{c} \log(1 - Q)",
    r"Q \log Q",
    r"(1 - Q)^2",
    r"\sqrt{1 - Q}",
    r"\frac{1 - Q^{c}}{c}",
    r"\log \frac{Q}{1 - Q}",
    r"\log(Q + c)",
    r"(Y \log Q + (1 - Y) \log(1 - Q))",
    r"(Q - Y)^2",
]
RESIDUALS = [
    r"r_i = z_i",
    r"r_i = z_i - x_i",
    r"r_i = c \cdot (z_i - x_i)",
    r"r_i = z_i - \frac{1}{N} \sum_{k=1}^N z_k",
    r"r_i = \sum_k y_k (z_i - x_k)",
    r"r_i = \sum_{k \le i} (z_k - x_k)",
    r"r_i = \sum_{k \ne i} z_k x_k",
    r"r_i = \sqrt{\sum_k y_k (z_k - x_i)^2}",
    r"r_i = \frac{z_i}{\sqrt{\sum_k z_k^2} + c}",
    r"r_i = 2 z_i - \max_k z_k",
    r"r_i = z_i - \max_k z_k",
]
PENALTIES = [
    r"r_i^2",
    r"|r_i|",
    r"\max(0, r_i - 1)^2",
    r"(\sqrt{1 + r_i^2} - 1)",
    r"\log(1 + r_i^2)",
    r"\log \cosh r_i",
    r"(|r_i| + \log(1 + e^{-2 |r_i|}))",
    r"(\max(r_i, 0) - r_i y_i + \log(1 + e^{-|r_i|}))",
    r"(\min(r_i, 0) - \operatorname{log1p}(e^{-|r_i|}))",
    r"(\max(0, r_i) + \min(0, e^{r_i} - 1))",
    r"(\max(r_i, 0) - \max(-r_i, 0))",
    r"(\min(r_i, 1) + \max(r_i - 1, 0))",
    r"\operatorname{sign}(r_i) \log(1 + |r_i|)",
    r"(\mathbf{1}[r_i > 0] r_i + \mathbf{1}[r_i < 0] (e^{r_i} - 1))",
    r"(\mathbf{1}[|r_i| \le 1] \frac{1}{2} r_i^2 + \mathbf{1}[|r_i| > 1] (|r_i| - \frac{1}{2}))",
    r"\begin{cases} \log r_i & r_i > 1 \\ r_i - 1 & \text{otherwise} \end{cases}",
    r"\mathbf{1}[r_i > 0] r_i^{3/2}",
    r"r_i \sigma(r_i)",
    r"r_i \Phi(r_i)",
    r"\tanh r_i",
    r"(1 - \cos r_i)",
    r"(e^{r_i} - 1 - r_i)",
    r"\log(\Phi(r_i + c) - \Phi(r_i))",
    r"\log(\sigma(r_i + c) - \sigma(r_i))",
    r"\log \Gamma(1 + r_i^2)",
    r"\log \sum_j e^{-(r_i - x_j)^2}",
    r"\log \sum_{j \le i} e^{r_j}",
]


def random_loss(random):
    """Its source, and whether −∞ masks a logit in it."""
    weight = random.choice(["w_i ", "y_i "])
    if random.random() < 0.45:
        return rf"{random.choice(RESIDUALS)}; L = \sum_i {weight}{random.choice(PENALTIES)}", False
    is_softmax = random.random() < 0.35
    link, share = map(random.choice, (SOFTMAXES, OF_SOFTMAXES) if is_softmax else (LINKS, OF_LINKS))
    loss = random.choice(OF_PROBABILITIES)
    if share.startswith("q_i"):
        loss = rf"\sum_i {weight}" + loss.replace("Q", "q_i").replace("Y", "y_i")
    return f"{link}; {share}; L = {loss.replace('Q', 'q').replace('Y', 'b')}", is_softmax


def hard_points(random, may_mask):
    def some(*sizes):
        return [random.choice([-1, 1]) * random.choice(sizes) for _ in range(3)]

    def near(centre):
        return [centre + random.uniform(-2, 2) for _ in range(3)]

    far, side = random.choice([-1e4, 1e4]), random.choice([-1, 1]) * random.choice([6, 20, 37, 100])
    pairs = [
        (some(0.3, 6, 17, 20, 37, 100), near(0)),
        (some(1, 30, 200, 800), some(1, 20)),
        (near(side), near(side)),
        (some(1e-4, 1e-9, 1e-15), some(0, 1e-9)),
        (some(0, 0, 1), some(0, 0, 1)),
        ([0, 0, 0], [0, 0, 0]),
        (near(far), near(far)),
        *([([*near(0)[:2], -np.inf], near(0))] if may_mask else []),
    ]
    for z, x in pairs:
        y = random.choice([[1, 0, 0], [0, 1, 0], [1, 1, 0]])
        settings = {"c": random.choice([0.5, 2.0]), "b": random.choice([0, 1]), "o": random.choice([0, 1])}
        yield {"z": z, "x": x, "y": y, "w": [1, 1, 1], **settings}


def allowed_range(exact, inputs, dtype, random, least_logit):
    """The least and the greatest right result, or nothing where that is no ordinary number."""
    info = np.finfo(dtype)

    def nudged(size, names):
        """Tiny nudges need more digits than a float has, so the evaluator adds them."""
        return {
            name: size
            * random.choice([-1, 1], inputs[name].shape)
            * random.uniform(0.5, 1, inputs[name].shape)
            for name in names
        }

    reals = [name for name in inputs if name != "o"]
    try:
        tiny = [nudged(1e-80, set(reals) & {"z", "x"}) for _ in range(3)]
        sides = [exact(nudge) for both in tiny for nudge in (both, {name: -x for name, x in both.items()})]
        if not np.allclose(sides[0], exact(tiny[0], 520), 1e-12, 0):
            return None  # the reference has run out of digits
        sizes = {name: np.abs(np.nan_to_num(inputs[name], neginf=0), dtype=float) for name in reals}
        sizes["z"] = np.maximum(sizes["z"], least_logit)
        rounded = [
            exact(
                {
                    name: x * sizes[name] + tiny[0].get(name, 0)
                    for name, x in nudged(float(info.eps), reals).items()
                }
            )
            for _ in range(4)
        ]
        if np.ptp(sides, axis=0).max() > 1e-20:  # at a tie, each entry also leads once
            sides += [exact(tiny[0] | {"z": tiny[0]["z"] + lead}) for lead in 1e-79 * np.eye(3)]
    except Undefined:
        return None
    low, high, largest = np.min(sides, 0), np.max(sides, 0), np.abs(sides).max()
    if not largest < 1e30:
        return None
    is_tie = (high - low).max() > 1e-20
    harm = 0 if is_tie else np.abs(np.array(rounded) - sides[0]).max(0)
    relative = 1e-3 if dtype is np.float32 else 1e-8
    slack = 30 * harm + relative * (np.abs(sides[0]) + largest / 100) + max(1e4 * float(info.tiny), 1e-70)
    if largest < 1e-70:  # a loss that is constant only because its terms offset each other
        slack += 4 * float(info.eps)
    if is_tie:  # a few directions do not find every corner of the set of subgradients
        return np.minimum(low, -largest) - slack, np.maximum(high, largest) + slack
    return low - slack, high + slack


def failures(seed, backends, reference):
    random = Random(seed)
    source, may_mask = random_loss(random)
    wrt = "c" if "c}" in source and random.random() < 0.3 else "z"
    # The terms of a plain sum have weights of 1, which only the reference knows of: rounding them counts too.
    d, plain = (differentiate(text, wrt=wrt) for text in (source, source.replace("w_i ", "")))
    dtype = random.choice([np.float32, np.float64])
    exec(plain.code(), module := {})
    functions = {name: module["gradient"] if name == "code" else plain.lambdify(name) for name in backends}
    for point in hard_points(random, may_mask):
        inputs = {name: np.array(point[name], dtype) for name in map(python_name, d.formula.inputs)}
        finite = {name: np.nan_to_num(array, neginf=-400) for name, array in inputs.items()}

        def exact(nudges, digits=600, finite=finite, z=point["z"]):
            value, derivative = reference(d.formula, [d.value, d.derivative], finite, digits, nudges)
            if abs(value) > 50 and -np.inf in z:
                raise Undefined("with the mask, the loss is infinite")
            return derivative

        # Rounding the e^z of a softmax is as good as rounding a z of size 1.
        if not (
            allowed := allowed_range(exact, inputs, dtype, np.random.default_rng(seed), least_logit=may_mask)
        ):
            continue
        for name, function in functions.items():
            got = function(**{name: array for name, array in inputs.items() if name != "w"})
            if not np.all((allowed[0] <= got) & (got <= allowed[1])):
                at = {name: array.tolist() for name, array in inputs.items()}
                yield f"{source} by {wrt}, {name}, {dtype.__name__}, at {at}: {got}, not {sum(allowed) / 2}"


@pytest.mark.parametrize("seed", range(LONG or 30))
def test_a_random_loss(seed, reference, monkeypatch):
    monkeypatch.setattr(number_systems, "_LARGEST_ARGUMENT", 1e15)
    backends = ["numpy", "code", "numba"] if seed % 10 == 0 or LONG else ["numpy", "code"]
    assert list(failures(seed, backends, reference)) == []
