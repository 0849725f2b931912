"""Whole layers as formulas, and as a user of PyTorch or JAX would write them, with their fused operations."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import torch
from torch.nn import functional


class LayerCase(NamedTuple):
    source: str
    inputs: str  # each with its axes. `y` holds class numbers, and `alpha` numbers between 0 and 1
    sizes: list[dict[str, int]]
    torch: Callable[..., Any]
    jax: Callable[..., Any]


def _sizes(letters: str, *shapes: tuple[int, ...]) -> list[dict[str, int]]:
    return [dict(zip(letters, shape, strict=True)) for shape in shapes]


def _jax_cross_entropy(z: Any, y: Any) -> Any:
    return -jnp.take_along_axis(jax.nn.log_softmax(z), y[:, None], 1).mean()


def _torch_attention(Q: Any, K: Any, V: Any, bias: Any = None) -> Any:
    return functional.scaled_dot_product_attention(Q[None], K[None], V[None], bias, scale=1 / 8)[0]


def _jax_attention(Q: Any, K: Any, V: Any, bias: Any = 0) -> Any:
    return jax.nn.softmax(Q @ K.mT / 8 + bias) @ V


def _torch_compositing(c: Any, alpha: Any) -> Any:
    return (c * alpha * functional.pad(1 - alpha[:, :-1], (1, 0), value=1).cumprod(1)).sum(1)


def _jax_compositing(c: Any, alpha: Any) -> Any:
    return (c * alpha * jnp.pad(1 - alpha[:, :-1], ((0, 0), (1, 0)), constant_values=1).cumprod(1)).sum(1)


def _torch_z_loss(h: Any, W: Any, y: Any) -> Any:
    total = (z := h @ W.T).logsumexp(1)
    return (total - z.gather(1, y[:, None])[:, 0] + total**2 / 10_000).mean()


def _jax_z_loss(h: Any, W: Any, y: Any) -> Any:
    total = jax.nn.logsumexp(z := h @ W.T, 1)
    return (total - jnp.take_along_axis(z, y[:, None], 1)[:, 0] + total**2 / 10_000).mean()


def _layer_norm(x: str) -> str:
    return (
        rf"\mu_n = \frac{{1}}{{D}} \sum_{{d=1}}^D {x}_{{nd}};"
        rf"s_n = \sqrt{{\frac{{1}}{{D}} \sum_{{d=1}}^D ({x}_{{nd}} - \mu_n)^2 + 10^{{-5}}}};"
        rf"o_{{nd}} = a_d \frac{{{x}_{{nd}} - \mu_n}}{{s_n}} + b_d"
    )


_ROWS = _sizes("ND", (64, 32), (40_000, 24), (4096, 768))
_LOSS = r"p_{nc} = \frac{e^{z_{nc}}}{\sum_k e^{z_{nk}}}; L = -\frac{1}{N} \sum_{n=1}^N \log p_{n,y_n}"
_LOGITS = r"z_{nc} = \sum_d h_{nd} W_{cd};"
_SCORES = r"S_{hij} = \frac{1}{8} \sum_d Q_{hid} K_{hjd}"
_MIXING = r"; P_{hij} = \operatorname{softmax}_j(S_{hij}); O_{hie} = \sum_j P_{hij} V_{hje}"

TUNED = {
    "layer norm": LayerCase(
        _layer_norm("x"),
        "x:ND a:D b:D",
        _ROWS,
        lambda x, a, b: functional.layer_norm(x, a.shape, a, b),
        lambda x, a, b: a * jax.nn.standardize(x, epsilon=1e-5) + b,
    ),
    "RMS norm": LayerCase(
        r"s_n = \sqrt{\frac{1}{D} \sum_{d=1}^D x_{nd}^2 + 10^{-5}}; o_{nd} = a_d \frac{x_{nd}}{s_n}",
        "x:ND a:D",
        _ROWS,
        lambda x, a: functional.rms_norm(x, a.shape, a, 1e-5),
        lambda x, a: a * x * jax.lax.rsqrt((x * x).mean(1, keepdims=True) + 1e-5),
    ),
    "SwiGLU": LayerCase(
        r"o_{nd} = a_{nd} \sigma(a_{nd}) b_{nd}",
        "a:ND b:ND",
        _ROWS,
        lambda a, b: functional.silu(a) * b,
        lambda a, b: jax.nn.silu(a) * b,
    ),
    "GELU": LayerCase(
        r"o_{nd} = \operatorname{gelu}(x_{nd})",
        "x:ND",
        _ROWS,
        lambda x: functional.gelu(x),
        lambda x: jax.nn.gelu(x, approximate=False),
    ),
    "cross-entropy": LayerCase(
        _LOSS,
        "z:NC y:N",
        _sizes("NC", (128, 10), (60_000, 10), (1024, 8000)),
        lambda z, y: functional.cross_entropy(z, y),
        _jax_cross_entropy,
    ),
    "output layer and loss": LayerCase(
        _LOGITS + _LOSS,
        "h:ND W:CD y:N",
        _sizes("NCD", (128, 10, 16), (2048, 8000, 64)),
        lambda h, W, y: functional.cross_entropy(h @ W.T, y),
        lambda h, W, y: _jax_cross_entropy(h @ W.T, y),
    ),
    "attention": LayerCase(
        _SCORES + _MIXING,
        "Q:HND K:HND V:HND",
        _sizes("HND", (2, 32, 16), (8, 512, 64)),
        _torch_attention,
        _jax_attention,
    ),
    "compositing": LayerCase(
        r"C_n = \sum_{i=1}^{D} c_{ni} \alpha_{ni} \prod_{j=1}^{i-1} (1 - \alpha_{nj})",
        "c:ND alpha:ND",
        _sizes("ND", (64, 32), (20_000, 48)),
        _torch_compositing,
        _jax_compositing,
    ),
    "running weighted mean": LayerCase(
        r"o_{nt} = \frac{\sum_{s \le t} \alpha_{ns} x_{ns}}{\sum_{s \le t} \alpha_{ns}}",
        "x:ND alpha:ND",
        _ROWS,
        lambda x, alpha: (alpha * x).cumsum(1) / alpha.cumsum(1),
        lambda x, alpha: (alpha * x).cumsum(1) / alpha.cumsum(1),
    ),
}

# The generator was never tuned to these layers or to their sizes.
_OTHER_ROWS = _sizes("ND", (48, 50), (25_000, 36), (3000, 1100))
UNTUNED = {
    "gate and layer norm": LayerCase(
        r"u_{nd} = x_{nd} r_{nd};" + _layer_norm("u"),
        "x:ND r:ND a:D b:D",
        _OTHER_ROWS,
        lambda x, r, a, b: functional.layer_norm(x * r, a.shape, a, b),
        lambda x, r, a, b: a * jax.nn.standardize(x * r, epsilon=1e-5) + b,
    ),
    "Swish with a learned slope": LayerCase(
        r"o_{nd} = x_{nd} \sigma(b_d x_{nd})",
        "x:ND b:D",
        _OTHER_ROWS,
        lambda x, b: x * torch.sigmoid(b * x),
        lambda x, b: x * jax.nn.sigmoid(b * x),
    ),
    "attention with a bias": LayerCase(
        _SCORES + r" + b_{hj}" + _MIXING,
        "Q:HND K:HMD V:HMD b:HM",
        _sizes("HNMD", (3, 20, 28, 12), (6, 400, 700, 48)),
        lambda Q, K, V, b: _torch_attention(Q, K, V, b[None, :, None]),
        lambda Q, K, V, b: _jax_attention(Q, K, V, b[:, None]),
    ),
    "output layer with a z-loss": LayerCase(
        _LOGITS + r"A_n = \log \sum_c e^{z_{nc}};"
        r"L = \frac{1}{N} \sum_{n=1}^N (A_n - z_{n,y_n} + 10^{-4} A_n^2)",
        "h:ND W:CD y:N",
        _sizes("NCD", (100, 30, 20), (1500, 6000, 96)),
        _torch_z_loss,
        _jax_z_loss,
    ),
    "running log-sum-exp": LayerCase(
        r"o_{nt} = \log \sum_{s \le t} e^{x_{ns}}",
        "x:ND",
        _OTHER_ROWS,
        lambda x: x.logcumsumexp(1),
        lambda x: jax.lax.cumlogsumexp(x, 1),
    ),
}
