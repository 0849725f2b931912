"""`function`, which a framework's autodiff differentiates through `forward` and `backward`."""

from collections.abc import Mapping, Sequence

from derive.codegen.python_text import listed

_DOC = '"""The layer, for {} to differentiate."""'


def torch_function(keywords: Mapping[str, str], has_numbers: bool) -> list[str]:
    """`keywords` are the variables by their keywords. Those of `has_numbers` need not all be tensors."""
    arguments = ", ".join(keywords.values())
    save, saved = "ctx.save_for_backward(*saved)", "ctx.saved_tensors"
    if has_numbers:
        save = (
            "ctx.save_for_backward(*(v if torch.is_tensor(v) else None for v in saved))\n"
            "        ctx.numbers = [None if torch.is_tensor(v) else v for v in saved]"
        )
        saved = "[n if v is None else v for v, n in zip(ctx.saved_tensors, ctx.numbers)]"
    return [
        f"""class _Layer(torch.autograd.Function):
    @staticmethod
    def forward(ctx, {arguments}):
        with without_autocast({arguments}):
            output, saved = forward({_passed(keywords)})
        {save}
        return output

    @staticmethod
    def backward(ctx, upstream):
        if torch.is_grad_enabled():
            raise RuntimeError("this layer has no second derivative, so it cannot be used with create_graph")
        saved = {saved}
        wanted = [name for name, needed in zip(INPUTS, ctx.needs_input_grad) if needed]
        with without_autocast(upstream, *saved):
            gradients = backward(saved, upstream, wanted)
        return tuple(gradients.get(name) for name in INPUTS)""",
        f"def function(*, {', '.join(keywords)}):\n    {_DOC.format('autograd')}\n"
        f"    return _Layer.apply({', '.join(keywords)})",
    ]


def jax_function(arrays: Mapping[str, str], counts: Mapping[str, str], held: Sequence[str]) -> list[str]:
    """`held` are the keywords of real inputs without a gradient, for which JAX would take 0."""
    keywords = {**counts, **arrays}
    arguments, traced = ", ".join(keywords.values()), listed(list(arrays.values()))
    decorator, static, saved = "jax.custom_vjp", "".join(f"{count}, " for count in counts.values()), "saved"
    if counts:  # they set shapes, so the traced copies among the saved values will not do
        decorator = f"functools.partial(jax.custom_vjp, nondiff_argnums={tuple(range(len(counts)))})"
        saved = f"({static}*saved[{len(counts)}:])"
    passed = (f"without_derivative({word})" if word in held else word for word in keywords)
    return [
        f"@{decorator}\ndef _layer({arguments}):\n    return forward({_passed(keywords)})[0]",
        f"def _layer_forward({arguments}):\n"
        f"    {traced} = without_derivative({traced if len(arrays) == 1 else f'({traced})'})\n"
        f"    return forward({_passed(keywords)})",
        f"def _layer_backward({static}saved, upstream):\n"
        f"    gradients = backward({saved}, without_derivative(upstream))\n"
        f"    return tuple(gradients.get(name) for name in INPUTS{f'[{len(counts)}:]' * bool(counts)})",
        "_layer.defvjp(_layer_forward, _layer_backward)",
        f"def function(*, {', '.join(keywords)}):\n    {_DOC.format('JAX')}\n"
        f"    return _layer({', '.join(passed)})",
    ]


def _passed(keywords: Mapping[str, str]) -> str:
    return ", ".join(f"{word}={variable}" for word, variable in keywords.items())
