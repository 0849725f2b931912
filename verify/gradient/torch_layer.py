"""The backward pass of a PyTorch function, `autograd.Function` or Module, which is left as it was found."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from typing import Any

from verify.gradient.arrays import InputError, copied, is_torch
from verify.gradient.layer_under_test import Arrays, LayerUnderTest, Upstream, cotangent
from verify.gradient.parameters import ShapeMismatch
from verify.gradient.result import listed
from verify.gradient.trees import PlainKey, Route, leaves, name_of

# Autograd's own words for a backward pass that returns the wrong shape or number of gradients,
BAD_GRADIENT = ("returned an invalid gradient", "returned an incorrect number of gradients")
# and for an argument that is a constant by design, such as the class weights of cross_entropy.
NO_DERIVATIVE = "is not differentiable with respect to argument"


def module_of(fn: Any) -> Any:
    """The Module that `fn` is, or is a method of, or None."""
    module_class = getattr(sys.modules.get("torch.nn"), "Module", ())
    return next((m for m in (fn, getattr(fn, "__self__", None)) if isinstance(m, module_class)), None)


def unwrap(fn: Any) -> tuple[Callable[..., Any], Any]:
    """What to call, and the function whose signature names the inputs."""
    function_class = getattr(sys.modules.get("torch.autograd"), "Function", ())
    for owner in (fn, getattr(fn, "__self__", None)):
        if isinstance(owner, type) and issubclass(owner, function_class):
            function: Any = owner
            takes_context = function.setup_context is function_class.setup_context  # type: ignore[union-attr]
            return function.apply, partial(function.forward, None) if takes_context else function.forward
    return fn, fn.forward if module_of(fn) is fn else fn


@contextmanager
def borrowed(module: Any, values: dict[Any, Any], wide: bool) -> Iterator[None]:
    """Let `module` run with other `values` in its parameters, and undo all that it does to itself.

    The tensors keep their identity and only their data is swapped, so tied weights, hooks and
    references kept outside the module's own registers all see the new values.
    """
    with ExitStack() as undo:
        tensors: dict[int, Any] = {}
        for part in module.modules() if module is not None else ():
            # Among the attributes are the dicts in which a Module registers its parameters and buffers.
            holders = [vars(part), *(v for v in vars(part).values() if isinstance(v, dict | list))]
            for holder in holders:
                undo.callback(_restore, holder, holder.copy())
                held = holder.values() if isinstance(holder, dict) else holder
                tensors |= {id(value): value for value in held if is_torch(value) and value.is_leaf}
            # TorchScript keeps its registers out of sight.
            tensors |= {
                id(value): value for value in (*part.parameters(False), *part.buffers(False)) if value.is_leaf
            }
        for tensor in tensors.values():
            undo.callback(setattr, tensor, "grad", tensor.grad)
            undo.callback(setattr, tensor, "data", tensor.data)
            tensor.grad = None
            tensor.data = values[tensor].detach() if tensor in values else _scratch(tensor.data, wide)
        yield


def _scratch(tensor: Any, wide: bool) -> Any:
    return tensor.double().clone() if wide and tensor.is_floating_point() else tensor.clone()


def _restore(holder: Any, content: Any) -> None:
    if isinstance(holder, list):
        holder[:] = content
    elif holder or content:
        holder.clear()
        holder.update(content)


def leaving_no_trace(fn: Callable[..., Any], module: Any) -> Callable[..., Any]:
    """`fn`, which is `module` or one of its methods, for use with a backward pass that is not autograd's."""

    def call(*inputs: Any) -> Any:
        with _same_draws(module.parameters()), borrowed(module, {}, wide=False):
            return fn(*inputs)

    return fn if module is None else call


def _same_draws(tensors: Iterable[Any]) -> AbstractContextManager[Any]:
    """Puts the global generators back afterwards: that of the CPU, and that of the tensors' device."""
    fork = sys.modules["torch"].random.fork_rng
    device = next((tensor.device for tensor in tensors if tensor.device.type != "cpu"), None)
    return fork([device], device_type=device.type) if device else fork([])


class TorchLayer(LayerUnderTest):
    """Every call starts from the same random state, so dropout draws the same mask each time."""

    def __init__(self, fn: Any, inputs: tuple[Any, ...]) -> None:
        call, named_like = unwrap(fn)
        super().__init__(call, inputs, named_like)
        self._torch, self._module = sys.modules["torch"], module_of(fn)
        self.arrays = {name: value for name, value in self.arrays.items() if is_torch(value)}
        self._unmarked = [name for name, value in self.arrays.items() if not value.requires_grad]
        self._some_are_marked = len(self._unmarked) < len(self.arrays)
        self._parameters = self._trainable()
        self.arrays |= self._parameters

    def _trainable(self) -> Arrays:
        found: Arrays = {}
        for name, parameter in self._module.named_parameters() if self._module is not None else ():
            if self._torch.nn.parameter.is_lazy(parameter):
                raise InputError(f"the parameter {name} has no shape yet. Run the module once first")
            if parameter.requires_grad:
                found[PlainKey(f"self.{name}" if name in self.inputs else name)] = parameter
        return found

    def session(self) -> AbstractContextManager[Any]:
        return self._torch.inference_mode(False)

    def forward(self, arrays: Arrays, wide: bool) -> Any:
        # With the graph, as in training: a module may take another path without it.
        with self._running(arrays, wide) as (output, _):
            return output

    def backward(self, arrays: Arrays, upstream: Upstream, wide: bool) -> Arrays:
        with self._running(arrays, wide) as (output, sources):
            outputs = {route: y for route, y in leaves(output) if route in upstream and _is_tracked(y)}
            if not outputs:
                return dict.fromkeys(arrays)
            seeds = [cotangent(y.detach(), upstream[route]) for route, y in outputs.items()]
            try:
                gradients = self._torch.autograd.grad(
                    list(outputs.values()), sources, seeds, allow_unused=True
                )
            except RuntimeError as error:
                if any(words in str(error) for words in BAD_GRADIENT):
                    raise ShapeMismatch(str(error)) from error
                raise
            return dict(zip(arrays, gradients, strict=True))

    @contextmanager
    def _running(self, arrays: Arrays, wide: bool) -> Iterator[tuple[Any, list[Any]]]:
        """The output, and the tensors that it can be differentiated by."""
        values = {self._parameters[name]: arrays[name] for name in arrays if name in self._parameters}
        with (
            self._torch.enable_grad(),
            _same_draws(arrays.values()),
            borrowed(self._module, values, wide),
        ):
            inputs = {n: v.detach().requires_grad_() for n, v in arrays.items() if n not in self._parameters}
            # Clones, since autograd lets nothing write to a leaf.
            output = super().forward({name: value.clone() for name, value in inputs.items()}, wide)
            yield output, [(inputs | self._parameters)[name] for name in arrays]

    def outputs(self) -> dict[Route, Any]:
        """Also settles what is constant on purpose, which a note then says."""
        refused = [name for name in self._unmarked if self._refuses_derivative(name)]
        self._hold_constant(refused, "PyTorch has no derivative for it")
        outputs = super().outputs()
        tracked = {route: y for route, y in outputs.items() if _is_tracked(y)}
        if tracked and len(tracked) < len(outputs):
            names = [name_of(route, "output") for route in outputs if route not in tracked]
            self.notes.append(f"not checked, since it does not require grad: {listed(names)}")
        if self._some_are_marked and tracked:
            gradients = self.backward(self.point(), dict.fromkeys(tracked), wide=False)  # type: ignore[arg-type]
            without = [name for name in self._unmarked if name in gradients and gradients[name] is None]
            self._hold_constant(without, "it does not require grad and is given none")
        # A copy, since an output may be one of the module's own tensors.
        return {route: copied(y) for route, y in (tracked or outputs).items()}

    def _refuses_derivative(self, name: str) -> bool:
        try:
            self.forward({name: copied(self.arrays[name])}, wide=False)
        except RuntimeError as error:
            return NO_DERIVATIVE in str(error)
        return False

    def _hold_constant(self, names: list[str], reason: str) -> None:
        self.arrays = {name: value for name, value in self.arrays.items() if name not in names}
        if names:
            self.notes.append(f"held constant, since {reason}: {listed(names)}")


def _is_tracked(output: Any) -> bool:
    return is_torch(output) and output.requires_grad
