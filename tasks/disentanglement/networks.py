"""The models whose code is penalised. Activations are `[models, features, examples]`."""

import torch
from torch import Tensor
from torch.nn import functional

from emcomm.populations import ops
from emcomm.populations.stack import Parameter, Weights, layer
from emcomm.tasks.disentanglement.settings import Disentanglement


class Autoencoder:
    """Linear, or with a ReLU layer on each side of the code."""

    def __init__(self, settings: Disentanglement, features: int) -> None:
        self._is_deep = settings.hidden > 0
        width = settings.hidden or features
        self.parameters = {"code": layer(width, settings.units)}
        if self._is_deep:
            self.parameters |= {"before": layer(features, width)}
            self.parameters |= {"after": layer(settings.units, width)}
        self.parameters |= {"output": layer(settings.hidden or settings.units, features)}

    def arrange(self, x: Tensor) -> Tensor:
        """A batch in the memory order of the output, which it is compared with."""
        return x.contiguous()

    def encode(self, weights: Weights, x: Tensor) -> Tensor:
        x = ops.linear(weights["before"], x, "relu") if self._is_deep else x
        return ops.linear(weights["code"], x)

    def decode(self, weights: Weights, code: Tensor) -> Tensor:
        code = ops.linear(weights["after"], code, "relu") if self._is_deep else code
        return ops.linear(weights["output"], code)

    def loss(self, output: Tensor, x: Tensor) -> Tensor:
        """The sum over models of each one's mean."""
        return functional.mse_loss(output, x, reduction="sum") / x[0].numel()

    def errors(self, output: Tensor, x: Tensor) -> dict[str, Tensor]:
        """`[models, examples]` each."""
        return {"mse": (output - x).square().mean(1)}


class ImageAutoencoder(Autoencoder):
    """Two convolutions of stride 2 before the dense layers, and their transposes after."""

    def __init__(self, settings: Disentanglement, shape: tuple[int, ...]) -> None:
        height, width, colors = self._shape = shape
        narrow, wide = settings.channels, 2 * settings.channels
        self._inner_shape = height // 4, width // 4, wide
        super().__init__(settings, height // 4 * (width // 4) * wide)
        for name, kernels, inputs, outputs in (
            ("down1", (narrow, colors), 16 * colors, narrow),
            ("down2", (wide, narrow), 16 * narrow, wide),
            ("up2", (wide, narrow), 4 * wide, narrow),
            ("up1", (narrow, colors), 4 * narrow, colors),
        ):
            gain = 1 if name == "up1" else 6  # He's, before a ReLU
            self.parameters[name] = Parameter((*kernels, 4, 4), (gain / inputs) ** 0.5)
            self.parameters[f"{name}_bias"] = Parameter((outputs,), 0)

    def arrange(self, x: Tensor) -> Tensor:
        return x

    def _convolve(self, weights: Weights, x: Tensor, is_down: bool) -> Tensor:
        shape = self._shape if is_down else self._inner_shape
        convolution = functional.conv2d if is_down else functional.conv_transpose2d
        results = []
        for model, flat in enumerate(x.expand(len(weights["code"]), -1, -1)):
            maps = flat.T.contiguous().view(-1, *shape).permute(0, 3, 1, 2)  # channels last
            for name in ("down1", "down2") if is_down else ("up2", "up1"):
                maps = convolution(maps, weights[name][model], weights[f"{name}_bias"][model], 2, 1)
                maps = maps if name == "up1" else maps.relu_()
            results.append(maps.permute(0, 2, 3, 1).flatten(1))
        return torch.stack(results).mT

    def encode(self, weights: Weights, x: Tensor) -> Tensor:
        return super().encode(weights, self._convolve(weights, x, is_down=True))

    def decode(self, weights: Weights, code: Tensor) -> Tensor:
        return self._convolve(weights, super().decode(weights, code).relu(), is_down=False)


class XorNetwork(Autoencoder):
    """Logistic hidden units, and one output: the logit of the inputs' exclusive or."""

    def __init__(self, settings: Disentanglement) -> None:
        self.parameters = {"code": layer(2, settings.units), "output": layer(settings.units, 1)}

    def encode(self, weights: Weights, x: Tensor) -> Tensor:
        return ops.linear(weights["code"], 2 * x - 1).sigmoid()

    def decode(self, weights: Weights, code: Tensor) -> Tensor:
        return ops.linear(weights["output"], code)

    def loss(self, output: Tensor, x: Tensor) -> Tensor:
        target = (x[:, 0] - x[:, 1]).abs()
        losses = functional.binary_cross_entropy_with_logits(output[:, 0], target, reduction="sum")
        return losses / x.shape[2]

    def errors(self, output: Tensor, x: Tensor) -> dict[str, Tensor]:
        miss = (output[:, 0].sigmoid() - (x[:, 0] - x[:, 1]).abs()).abs()
        return {"mse": miss.square(), "accuracy": (miss < 0.5).float()}


def build_network(settings: Disentanglement, shape: tuple[int, ...]) -> Autoencoder:
    if settings.experiment == "xor":
        return XorNetwork(settings)
    if settings.experiment == "images":
        return ImageAutoencoder(settings, shape)
    return Autoencoder(settings, shape[0])
