"""What the recorder must know about each of torch's operators."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

from torch import Tag, Tensor
from torch._ops import OpOverload

_READS_VALUES = "it reads a tensor's values on the host"
_REFUSED_TAGS = {
    Tag.data_dependent_output: _READS_VALUES,
    Tag.dynamic_output_shape: "the shape of a result depends on a tensor's values",
    Tag.nondeterministic_seeded: "it draws from torch's random generator",
}
_REFUSED_NAMES = {
    "lift_fresh": "it makes a tensor from the host's data",
    "lift_fresh_copy": "it makes a tensor from the host's data",
    "resize_": "it resizes a tensor",
    "resize_as_": "it resizes a tensor",
    "set_": "it moves a tensor to other memory",
}
_INDEXING = {"index", "index_put", "index_put_", "_index_put_impl_"}
_ALLOCATING = {"empty", "empty_like", "empty_strided", "new_empty", "new_empty_strided"}
_FURTHER_OUT_FORMS = {"nll_loss_forward", "nll_loss_backward", "_log_softmax_backward_data"}
"""Some other `out` forms, such as that of `mse_loss`, resize their outputs as they work."""
_FILLING = {
    form.format(name): value
    for name, value in (("zeros", 0), ("ones", 1))
    for form in ("{}", "{}_like", "new_{}")
}


class Operator(NamedTuple):
    refusal: str
    """Why no step that uses it can be replayed, if so."""
    indexes: bool
    """Its second argument lists indices. With a mask among them, it reads the mask on the host."""
    computes: bool
    """It does more than allocate, or change how a tensor views its memory."""
    mutates: bool
    fill: int | None
    """The constant that its result is made of, if so."""
    call: Callable[..., Any]
    out_call: Callable[..., Any] | None
    """The form that writes its results into the keyword arguments `out_names`, if there is one."""
    out_names: tuple[str, ...]
    out_drops: frozenset[str]
    """The keywords, such as `dtype`, that this form takes from those tensors instead."""


@cache
def describe(operator: OpOverload) -> Operator:
    name, tags, schema = operator.overloadpacket.__name__, operator.tags, operator._schema
    refusal = _REFUSED_NAMES.get(name) or next(
        (_REFUSED_TAGS[t] for t in tags if t in _REFUSED_TAGS), ""
    )
    is_simple = Tag.core in tags or Tag.pointwise in tags or name in _FURTHER_OUT_FORMS
    out = _out_form(operator) if is_simple and not schema.is_mutable else None
    out_arguments = out._schema.arguments if out else []
    return Operator(
        refusal=f"{refusal} ({name})" if refusal and name not in _INDEXING else "",
        indexes=name in _INDEXING,
        computes=not (Tag.inplace_view in tags or name in _ALLOCATING),
        fill=_FILLING.get(name),
        mutates=schema.is_mutable,
        call=operator._op,
        out_call=out._op if out else None,
        out_names=tuple(argument.name for argument in out_arguments if argument.is_out),
        out_drops=frozenset({a.name for a in schema.arguments} - {a.name for a in out_arguments}),
    )


def _out_form(operator: OpOverload) -> OpOverload | None:
    def inputs(form: OpOverload) -> list[tuple[str, str]]:
        options = ("dtype", "layout", "device", "pin_memory") if is_factory else ()
        given = (a for a in form._schema.arguments if not a.is_out and a.name not in options)
        return [(argument.name, str(argument.type)) for argument in given]

    is_factory = any(argument.name == "pin_memory" for argument in operator._schema.arguments)
    packet = operator.overloadpacket
    for form in (getattr(packet, overload) for overload in packet.overloads()):
        outs = sum(argument.is_out for argument in form._schema.arguments)
        # A generated form only computes the result and copies it, and not all take every option.
        if outs and Tag.generated not in form.tags and inputs(form) == inputs(operator):
            return form if outs == len(operator._schema.returns) else None
    return None


def _compute_and_copy(call: Callable, targets: list, /, *arguments: Any, **keywords: Any) -> None:
    for target, result in zip(targets, tensors_in(call(*arguments, **keywords)), strict=True):
        target.copy_(result)


def copying(call: Callable[..., Any]) -> Callable[..., None]:
    """Stands in for a missing `out` form. It takes the list of targets as its first argument."""
    return partial(_compute_and_copy, call)


def tensors_in(result: Any) -> list[Tensor]:
    if isinstance(result, list | tuple):
        return [tensor for item in result for tensor in tensors_in(item)]
    return [result] if isinstance(result, Tensor) else []
