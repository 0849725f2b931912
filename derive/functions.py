"""Softmax, cross-entropy and their gradients, for any number of classes and any batch shape.

`axis` is the class axis. Labels `y` have the shape of `z`, or are integer class numbers without that axis.
The public functions only handle arguments. Every formula is in a generated kernel below them.
"""

from typing import Any

import numpy as np

from derive.runtime.blocks import in_blocks
from derive.runtime.class_axis import layer, logits, logits_and_labels, one_hot
from derive.runtime.special import log1p, weighted
from derive.runtime.summing import column_sums, dot, row_dots, row_sums, summed
from derive.runtime.troubles import any_not_finite, any_small_excess

__all__ = [
    "cost_and_grad",
    "cross_entropy",
    "cross_entropy_grad",
    "hardmax",
    "linear_grads",
    "log_softmax",
    "softmax",
    "softmax_jacobian",
]


def softmax(z: Any, axis: int = -1) -> Any:
    """The probabilities of the classes, from their logits."""
    layout, z = logits(z, axis)
    return layout.restore(_softmax(z))


def log_softmax(z: Any, axis: int = -1) -> Any:
    """The logs of the probabilities, which stay finite where those underflow."""
    layout, z = logits(z, axis)
    return layout.restore(_log_softmax(z))


def hardmax(z: Any, axis: int = -1) -> Any:
    """1 at the largest logit, the first if several tie, and 0 elsewhere."""
    layout, z = logits(z, axis)
    chosen = one_hot(z.argmax(axis=1), layout.classes, z.dtype)
    chosen[np.isnan(z).any(axis=1)] = np.nan
    return layout.restore(chosen)


def softmax_jacobian(z: Any) -> Any:
    """Entry [..., i, j] is the derivative of probability i by logit j."""
    layout, z = logits(z, -1)
    return _softmax_jacobian(z).reshape(*layout.batch, layout.classes, layout.classes)


def cross_entropy(z: Any, y: Any, axis: int = -1) -> Any:
    """The loss of each example, from its logits."""
    layout, z, y, _ = logits_and_labels(z, y, axis)
    return _cross_entropy(z, y).reshape(layout.batch)[()]


def cross_entropy_grad(z: Any, y: Any, axis: int = -1) -> Any:
    """The gradient of each example's loss by its logits. It is p - y when the labels sum to 1."""
    layout, z, y, sums_to_one = logits_and_labels(z, y, axis)
    return layout.restore(_one_hot_grad(z, y) if sums_to_one else _cross_entropy_grad(z, y))


def cost_and_grad(z: Any, y: Any, axis: int = -1) -> tuple[Any, Any]:
    """The mean loss J over the m examples, and dJ/dz with its factor 1/m."""
    layout, z, y, sums_to_one = logits_and_labels(z, y, axis)
    cost, gradient = _one_hot_cost_and_grad(z, y) if sums_to_one else _cost_and_grad(z, y)
    return cost, layout.restore(gradient)


def linear_grads(dz: Any, a: Any, W: Any, axis: int = -1) -> tuple[Any, Any, Any]:
    """dW, db and da for z = Wa + b, where W has shape (C, D). dW and db are summed over the examples."""
    layout, dz, a, W = layer(dz, a, W, axis)
    dW, db, da = _linear_grads(W, a, dz)
    return dW, db, layout.restore(da)


# What follows is generated from derived results by `python -m derive.ready_made`. Do not edit it.


@in_blocks(inputs=[0], outputs=[0], fills=[0])
def _softmax_rows(z: Any, p_out: Any = None) -> Any:
    peak = z.max(axis=1, initial=np.finfo(z.dtype).min)
    shifted = np.subtract(z, peak[:, None], out=p_out)
    exps = np.exp(shifted, out=shifted)
    total = row_sums(exps)
    p = np.divide(exps, total[:, None], out=exps)
    return (p,)


@np.errstate(all="ignore")
def _softmax(z: Any) -> Any:
    """pₙᵢ = e^(zₙᵢ)/(Σₖ₌₁^C e^(zₙₖ))"""
    m, C = z.shape
    (p,) = _softmax_rows(m, C, z)
    return p


@in_blocks(inputs=[0], outputs=[0], fills=[0])
def _log_softmax_rows(z: Any, logs_out: Any = None) -> Any:
    peak = z.max(axis=1, initial=np.finfo(z.dtype).min)
    shifted = np.subtract(z, peak[:, None], out=logs_out)
    exps = np.exp(shifted)
    total = row_sums(exps)
    excess = total - 1
    if any_small_excess(excess):
        top = np.floor(exps)
        small = summed(exps - top, (1,))
        ties = np.rint(total - small) - 1
        excess = small + ties
    log_total = log1p(excess)
    logs = np.subtract(shifted, log_total[:, None], out=shifted)
    return (logs,)


@np.errstate(all="ignore")
def _log_softmax(z: Any) -> Any:
    """logsₙᵢ = log pₙᵢ"""
    m, C = z.shape
    (logs,) = _log_softmax_rows(m, C, z)
    return logs


@in_blocks(inputs=[0, None], outputs=[0], fills=[0])
def _softmax_jacobian_rows(z: Any, delta: Any, jacobian_out: Any = None) -> Any:
    peak = z.max(axis=1, initial=np.finfo(z.dtype).min)
    shifted = z - peak[:, None]
    exps = np.exp(shifted)
    total = row_sums(exps)
    p = exps / total[:, None]
    t1 = np.subtract(delta, p[:, None, :], out=jacobian_out)
    jacobian = np.multiply(p[:, :, None], t1, out=t1)
    return (jacobian,)


@np.errstate(all="ignore")
def _softmax_jacobian(z: Any) -> Any:
    """jacobianₙᵢₖ = pₙᵢ(δᵢₖ − pₙₖ)"""
    m, C = z.shape
    dtype = z.dtype.type
    positions = np.arange(C)
    delta = dtype(positions[:, None] == positions)
    (jacobian,) = _softmax_jacobian_rows(m, C * C, z, delta)
    return jacobian


@in_blocks(inputs=[0, 0], outputs=[0])
def _cross_entropy_rows(z: Any, y: Any) -> Any:
    peak = z.max(axis=1, initial=np.finfo(z.dtype).min)
    shifted = z - peak[:, None]
    exps = np.exp(shifted)
    total = row_sums(exps)
    excess = total - 1
    if any_small_excess(excess):
        top = np.floor(exps)
        small = summed(exps - top, (1,))
        ties = np.rint(total - small) - 1
        excess = small + ties
    log_total = log1p(excess)
    t2 = np.subtract(shifted, log_total[:, None], out=shifted)
    t5 = row_dots(y, t2)
    if any_not_finite(t5):
        t5 = summed(weighted(y, t2), (1,))
    loss = -t5
    return (loss,)


@np.errstate(all="ignore")
def _cross_entropy(z: Any, y: Any) -> Any:
    """lossₙ = −Σᵢ₌₁^C yₙᵢ log pₙᵢ"""
    m, C = z.shape
    (loss,) = _cross_entropy_rows(m, C, z, y)
    return loss


@in_blocks(inputs=[0, 0], outputs=[0], fills=[0])
def _cross_entropy_grad_rows(z: Any, y: Any, gradient_out: Any = None) -> Any:
    peak = z.max(axis=1, initial=np.finfo(z.dtype).min)
    shifted = np.subtract(z, peak[:, None], out=gradient_out)
    exps = np.exp(shifted, out=shifted)
    total = row_sums(exps)
    p = np.divide(exps, total[:, None], out=exps)
    t1 = row_sums(y)
    t2 = np.multiply(t1[:, None], p, out=p)
    gradient = np.subtract(t2, y, out=t2)
    return (gradient,)


@np.errstate(all="ignore")
def _cross_entropy_grad(z: Any, y: Any) -> Any:
    """gradientₙⱼ = pₙⱼ Σᵢ₌₁^C yₙᵢ − yₙⱼ"""
    m, C = z.shape
    (gradient,) = _cross_entropy_grad_rows(m, C, z, y)
    return gradient


@in_blocks(inputs=[0, 0, None], outputs=[np.add, 0], fills=[1])
def _cost_and_grad_rows(z: Any, y: Any, m_float: Any, gradient_out: Any = None) -> Any:
    peak = z.max(axis=1, initial=np.finfo(z.dtype).min)
    shifted = z - peak[:, None]
    exps = np.exp(shifted, out=gradient_out)
    total = row_sums(exps)
    excess = total - 1
    if any_small_excess(excess):
        top = np.floor(exps)
        small = summed(exps - top, (1,))
        ties = np.rint(total - small) - 1
        excess = small + ties
    log_total = log1p(excess)
    p = np.divide(exps, total[:, None], out=exps)
    t3 = np.subtract(shifted, log_total[:, None], out=shifted)
    t6 = row_dots(y, t3)
    if any_not_finite(t6):
        t6 = summed(weighted(y, t3), (1,))
    loss = -t6
    t1 = loss.sum()
    t7 = row_sums(y)
    t8 = np.multiply(t7[:, None], p, out=p)
    t9 = np.subtract(t8, y, out=t8)
    gradient = np.divide(t9, m_float, out=t9)
    return t1, gradient


@np.errstate(all="ignore")
def _cost_and_grad(z: Any, y: Any) -> Any:
    """J = (1/m) Σₙ₌₁ᵐ lossₙ
    gradientₙⱼ = (1/m) (pₙⱼ Σᵢ₌₁^C yₙᵢ − yₙⱼ)
    """
    m, C = z.shape
    dtype = z.dtype.type
    m_float = dtype(m)
    t1, gradient = _cost_and_grad_rows(m, C, z, y, m_float)
    J = t1 / m_float
    return J, gradient


@in_blocks(inputs=[0, 0], outputs=[0], fills=[0])
def _one_hot_grad_rows(z: Any, y: Any, gradient_out: Any = None) -> Any:
    peak = z.max(axis=1, initial=np.finfo(z.dtype).min)
    shifted = np.subtract(z, peak[:, None], out=gradient_out)
    exps = np.exp(shifted, out=shifted)
    total = row_sums(exps)
    p = np.divide(exps, total[:, None], out=exps)
    gradient = np.subtract(p, y, out=p)
    return (gradient,)


@np.errstate(all="ignore")
def _one_hot_grad(z: Any, y: Any) -> Any:
    """gradientₙⱼ = pₙⱼ − yₙⱼ"""
    m, C = z.shape
    (gradient,) = _one_hot_grad_rows(m, C, z, y)
    return gradient


@in_blocks(inputs=[0, 0, None], outputs=[np.add, 0], fills=[1])
def _one_hot_cost_and_grad_rows(z: Any, y: Any, m_float: Any, gradient_out: Any = None) -> Any:
    peak = z.max(axis=1, initial=np.finfo(z.dtype).min)
    shifted = z - peak[:, None]
    exps = np.exp(shifted, out=gradient_out)
    total = row_sums(exps)
    excess = total - 1
    if any_small_excess(excess):
        top = np.floor(exps)
        small = summed(exps - top, (1,))
        ties = np.rint(total - small) - 1
        excess = small + ties
    log_total = log1p(excess)
    p = np.divide(exps, total[:, None], out=exps)
    t3 = np.subtract(shifted, log_total[:, None], out=shifted)
    t6 = row_dots(y, t3)
    if any_not_finite(t6):
        t6 = summed(weighted(y, t3), (1,))
    loss = -t6
    t1 = loss.sum()
    t7 = np.subtract(p, y, out=p)
    gradient = np.divide(t7, m_float, out=t7)
    return t1, gradient


@np.errstate(all="ignore")
def _one_hot_cost_and_grad(z: Any, y: Any) -> Any:
    """J = (1/m) Σₙ₌₁ᵐ lossₙ
    gradientₙⱼ = (pₙⱼ − yₙⱼ)/m
    """
    m, C = z.shape
    dtype = z.dtype.type
    m_float = dtype(m)
    t1, gradient = _one_hot_cost_and_grad_rows(m, C, z, y, m_float)
    J = t1 / m_float
    return J, gradient


@np.errstate(all="ignore")
def _linear_grads(W: Any, a: Any, dz: Any) -> Any:
    """dW_(id) = Σₙ a_(nd) dzₙᵢ
    dbᵢ = Σₙ dzₙᵢ
    da_(nd) = Σᵢ dzₙᵢ W_(id)
    """
    dW = dot(dz.T, a)
    da = dot(dz, W)
    db = column_sums(dz)
    return dW, db, da
