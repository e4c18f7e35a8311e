"""A Model as a step in PyTorch's autograd. Only this module needs PyTorch.

image = syrisc.torch.render(model, m=heights)
((image - measured) ** 2).sum().backward()
"""

from typing import Any

try:
    import torch
except ImportError as error:
    raise ImportError("syrisc.torch needs PyTorch; install it, or syrisc[torch]") from error

from ._models import Array, Model

__all__ = ["Function", "Module", "render"]


def _array(model: Model, tensor: torch.Tensor) -> Array:
    array: Array = tensor.detach().to("cpu", getattr(torch, model.dtype.name)).numpy()
    return array


class Function(torch.autograd.Function):
    """Function.apply(model, *tensors) takes a tensor for each of the model's variables, in their order."""

    @staticmethod
    def forward(ctx: Any, model: Model, *tensors: torch.Tensor) -> torch.Tensor:
        if len(tensors) != len(model.variables):
            raise TypeError(f"the model takes {', '.join(model.variables)}, but got {len(tensors)} tensors")
        ctx.model = model
        ctx.save_for_backward(*tensors)
        image = model(
            **{name: _array(model, tensor) for name, tensor in zip(model.variables, tensors, strict=True)}
        )
        return torch.from_numpy(image).to(tensors[0].device)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, weights: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        model, tensors = ctx.model, dict(zip(ctx.model.variables, ctx.saved_tensors, strict=True))
        # The model may have had other values since.
        values = {name: _array(model, tensor) for name, tensor in tensors.items()}
        gradients = model.gradient(_array(model, weights), **values)
        return None, *(torch.from_numpy(gradients[name]).to(tensor) for name, tensor in tensors.items())


def render(model: Model, /, **values: torch.Tensor) -> torch.Tensor:
    """The model's image, on the device of its first variable. Every variable must be given."""
    if values.keys() != model.variables.keys():
        raise TypeError(
            f"the model takes {', '.join(model.variables)}, but got {', '.join(values) or 'nothing'}"
        )
    image: torch.Tensor = Function.apply(model, *(values[name] for name in model.variables))
    return image


class Module(torch.nn.Module):
    """The same as a layer, which has no parameters of its own: Module(model)(m=heights)."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.model = model

    def forward(self, /, *tensors: torch.Tensor, **values: torch.Tensor) -> torch.Tensor:
        named = dict(zip(list(self.model.variables)[: len(tensors)], tensors, strict=True))
        return render(self.model, **named, **values)
