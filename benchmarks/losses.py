"""Each loss as a formula, and as a user of PyTorch or JAX would write it, with their fused operations."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from torch.nn import functional

jax.config.update("jax_enable_x64", True)


class Loss(NamedTuple):
    source: str
    inputs: dict[str, str | float]  # a kind of array, or a number. The gradient is by the first
    torch: Callable[..., Any]
    jax: Callable[..., Any]


def sample(kind: str, rows: int, width: int, random: np.random.Generator) -> Any:
    if kind == "labels":
        weights = random.random((rows, width))
        return weights / weights.sum(axis=1, keepdims=True)
    if kind == "classes":
        return random.integers(width, size=rows)
    if kind == "marks":
        return random.integers(2, size=(rows, width))
    if kind == "bits":
        return random.integers(2, size=rows)
    if kind == "weights":
        return random.normal(size=width) / width**0.5
    return random.normal(size=(rows, width))


def _focal(log_p: Any, exp: Callable[..., Any], y: Any, g: Any) -> Any:
    return -(y * (1 - exp(log_p)) ** g * log_p).sum() / len(y)


def _torch_focal(z: Any, y: Any, g: Any = 2) -> Any:
    return _focal(z.log_softmax(1), lambda x: x.exp(), y, g)


def _jax_focal(z: Any, y: Any, g: Any = 2) -> Any:
    return _focal(jax.nn.log_softmax(z), jnp.exp, y, g)


def _torch_distillation(z: Any, t: Any, T: float) -> Any:
    log_p, log_q = (z / T).log_softmax(1), (t / T).log_softmax(1)
    return T**2 * functional.kl_div(log_p, log_q, reduction="batchmean", log_target=True)


def _jax_distillation(z: Any, t: Any, T: float) -> Any:
    log_p, log_q = jax.nn.log_softmax(z / T), jax.nn.log_softmax(t / T)
    return T**2 * (jnp.exp(log_q) * (log_q - log_p)).sum() / len(z)


def _jax_layer_norm(x: Any, g: Any, w: Any, b: Any, c: float) -> Any:
    centred = x - x.mean(1, keepdims=True)
    return (g * (w * centred * jax.lax.rsqrt((centred**2).mean(1, keepdims=True) + c) + b)).sum()


def _jax_logistic(w: Any, X: Any, y: Any) -> Any:
    z = X @ w
    return (jax.nn.softplus(z) - y * z).mean()


def _jax_with_linear_term(z: Any, y: Any) -> Any:
    log_p = jnp.take_along_axis(jax.nn.log_softmax(z), y[:, None], 1)
    return -(log_p + jnp.expm1(log_p)).mean()


_SOFTMAX = r"p_{ni} = \frac{e^{z_{ni}}}{\sum_k e^{z_{nk}}}; "
_MEAN = r"\frac{1}{m} \sum_{n=1}^{m} "

LOSSES = {
    "cross-entropy": Loss(
        _SOFTMAX + rf"J = -{_MEAN} \sum_i y_{{ni}} \log p_{{ni}}",
        {"z": "matrix", "y": "labels"},
        lambda z, y: functional.cross_entropy(z, y),
        lambda z, y: -(y * jax.nn.log_softmax(z)).sum() / len(z),
    ),
    "focal, power 2": Loss(
        _SOFTMAX + rf"J = -{_MEAN} \sum_i y_{{ni}} (1 - p_{{ni}})^2 \log p_{{ni}}",
        {"z": "matrix", "y": "labels"},
        _torch_focal,
        _jax_focal,
    ),
    "focal, any power": Loss(
        _SOFTMAX + rf"J = -{_MEAN} \sum_i y_{{ni}} (1 - p_{{ni}})^g \log p_{{ni}}",
        {"z": "matrix", "y": "labels", "g": 1.5},
        _torch_focal,
        _jax_focal,
    ),
    "distillation": Loss(
        r"q_{ni} = \frac{e^{t_{ni}/T}}{\sum_k e^{t_{nk}/T}};"
        r"p_{ni} = \frac{e^{z_{ni}/T}}{\sum_k e^{z_{nk}/T}};"
        r"J = \frac{T^2}{m} \sum_{n=1}^{m} \sum_i q_{ni} \log \frac{q_{ni}}{p_{ni}}",
        {"z": "matrix", "t": "matrix", "T": 2.0},
        _torch_distillation,
        _jax_distillation,
    ),
    "layer norm": Loss(
        r"\mu_n = \frac{1}{D} \sum_{k=1}^{D} x_{nk}; s_n = \sqrt{\frac{1}{D} \sum_k (x_{nk} - \mu_n)^2 + c};"
        r"u_{ni} = \frac{x_{ni} - \mu_n}{s_n}; L = \sum_n \sum_i g_{ni} (w_i u_{ni} + b_i)",
        {"x": "matrix", "g": "matrix", "w": "weights", "b": "weights", "c": 1e-5},
        lambda x, g, w, b, c: (g * functional.layer_norm(x, w.shape, w, b, c)).sum(),
        _jax_layer_norm,
    ),
    "logistic regression": Loss(
        r"z_n = \sum_d X_{nd} w_d; a_n = \frac{1}{1 + e^{-z_n}};"
        rf"J = -{_MEAN} (y_n \log a_n + (1 - y_n) \log(1 - a_n))",
        {"w": "weights", "X": "matrix", "y": "bits"},
        lambda w, X, y: functional.binary_cross_entropy_with_logits(X @ w, y),
        _jax_logistic,
    ),
    "Huber": Loss(
        r"r_{ni} = z_{ni} - y_{ni};"
        rf"J = {_MEAN} \sum_i \begin{{cases}} r_{{ni}}^2 / 2 & |r_{{ni}}| \le 1 \\"
        r"|r_{ni}| - 1/2 & \text{otherwise} \end{cases}",
        {"z": "matrix", "y": "matrix"},
        lambda z, y: functional.huber_loss(z, y, reduction="sum") / len(z),
        lambda z, y: jnp.where(abs(z - y) <= 1, (z - y) ** 2 / 2, abs(z - y) - 0.5).sum() / len(z),
    ),
}

# The generator was never tuned to these losses or to these shapes.
OTHER_SHAPES = [(24, 6), (35_000, 19), (600, 350), (1800, 2500)]
OTHER_LOSSES = {
    "cross-entropy with a linear term": Loss(
        _SOFTMAX + rf"J = {_MEAN} (1 - p_{{n,y_n}} - \log p_{{n,y_n}})",
        {"z": "matrix", "y": "classes"},
        lambda z, y: ((loss := functional.cross_entropy(z, y, reduction="none")) - (-loss).expm1()).mean(),
        _jax_with_linear_term,
    ),
    "spherical score": Loss(
        _SOFTMAX + rf"J = -{_MEAN} \frac{{\sum_i y_{{ni}} p_{{ni}}}}{{\sqrt{{\sum_i p_{{ni}}^2}}}}",
        {"z": "matrix", "y": "labels"},
        lambda z, y: -((y * (p := z.softmax(1))).sum(1) / p.norm(dim=1)).mean(),
        lambda z, y: -((y * (p := jax.nn.softmax(z))).sum(1) / jnp.linalg.norm(p, axis=1)).mean(),
    ),
    "binary cross-entropy of many labels": Loss(
        rf"J = -{_MEAN} \sum_i (y_{{ni}} \log \sigma(z_{{ni}}) + (1 - y_{{ni}}) \log(1 - \sigma(z_{{ni}})))",
        {"z": "matrix", "y": "marks"},
        lambda z, y: functional.binary_cross_entropy_with_logits(z, y, reduction="sum") / len(z),
        lambda z, y: (jax.nn.softplus(z) - y * z).sum() / len(z),
    ),
    "expectile": Loss(
        r"r_{ni} = z_{ni} - y_{ni};"
        rf"J = {_MEAN} \sum_i \begin{{cases}} r_{{ni}}^2 & r_{{ni}} > 0 \\"
        r"r_{ni}^2 / 4 & \text{otherwise} \end{cases}",
        {"z": "matrix", "y": "matrix"},
        lambda z, y: functional.leaky_relu(z - y, 0.5).square().sum() / len(z),
        lambda z, y: (jax.nn.leaky_relu(z - y, 0.5) ** 2).sum() / len(z),
    ),
    "Tweedie": Loss(
        rf"J = {_MEAN} \sum_i (y_{{ni}} e^{{-0.4 z_{{ni}}}} / 0.4 + e^{{0.6 z_{{ni}}}} / 0.6)",
        {"z": "matrix", "y": "marks"},
        lambda z, y: (y * (-0.4 * z).exp() / 0.4 + (0.6 * z).exp() / 0.6).sum() / len(z),
        lambda z, y: (y * jnp.exp(-0.4 * z) / 0.4 + jnp.exp(0.6 * z) / 0.6).sum() / len(z),
    ),
}
