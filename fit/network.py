"""The PyTorch twin of `springcut.learned.network`: a U-Net of any widths and depths."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

# On the two finest scales, batch normalisation would cost as much as the convolution.
FIRST_NORMALISED_SCALE = 2


class Layer(nn.Module):
    """A 3×3 convolution and rectifier. Batch normalisation is folded in on export."""

    def __init__(self, n_in, n_out, scale, residual=False):
        super().__init__()
        gain = 0.5 if residual else 1
        self.filters = nn.Parameter(
            gain * torch.randn(n_out, 9 * n_in) / (9 * n_in) ** 0.5
        )
        self.residual, self.norm, self.bias = residual, None, None
        if scale >= FIRST_NORMALISED_SCALE:
            self.norm = nn.BatchNorm2d(n_out, momentum=0.02)
            nn.init.constant_(self.norm.weight, gain)
        else:
            self.bias = nn.Parameter(torch.zeros(n_out))

    def forward(self, maps):
        filters = self.filters.view(len(self.filters), 3, 3, -1).permute(0, 3, 1, 2)
        out = functional.conv2d(maps, filters, self.bias, padding=1)
        out = self.norm(out) if self.norm else out
        return (out.add_(maps) if self.residual else out).relu_()

    def export(self):
        if not self.norm:
            return self.filters.T, self.bias
        gain = self.norm.weight / (self.norm.running_var + self.norm.eps).sqrt()
        return self.filters.T * gain, self.norm.bias - gain * self.norm.running_mean

    def load(self, filters, bias):
        """Take exported weights as the first channels; they ignore any added inputs."""
        n_out, padded = len(bias), torch.zeros_like(self.filters[: len(bias)])
        padded.view(n_out, 9, -1)[..., : len(filters) // 9] = filters.T.view(
            n_out, 9, -1
        )
        if self.norm:
            lengths = padded.norm(dim=1).clamp(min=1e-6)
            self.filters[:n_out] = padded / lengths[:, None]
            self.norm.weight[:n_out] = lengths * (1 + self.norm.eps) ** 0.5
            self.norm.bias[:n_out] = bias
        else:
            self.filters[:n_out], self.bias[:n_out] = padded, bias

    def silence(self):
        """Make a residual layer the identity."""
        (self.norm.weight if self.norm else self.filters).zero_()


class Network(nn.ModuleDict):
    """Maps inputs of shape (N, H, W, n_inputs) to each head's (N, h, w, size) output.

    `widths` (multiples of 16) and `depths` give each scale's channels and residual
    layers, finest first. The "boundary" head gives `n_outputs` logits for each
    pixel. `heads` maps the name of
    any other to its (scale, size); these are linear, with no bias.
    """

    def __init__(self, widths, depths, n_outputs=2, heads=None, n_inputs=5):
        super().__init__()
        self.widths, self.depths, self.heads = widths, depths, heads or {}
        for scale, width in enumerate(widths):
            self[f"down{scale}"] = Layer((n_inputs, *widths)[scale], width, scale)
            for step in range(depths[scale]):
                self[f"down{scale}_{step}"] = Layer(width, width, scale, residual=True)
        for scale, width in enumerate(widths[:-1]):
            self[f"lift{scale}"] = nn.Linear(widths[scale + 1], width, bias=False)
            self[f"up{scale}"] = Layer(width, width, scale, residual=True)
        for name, (scale, size) in self.heads.items():
            self[name] = nn.Linear(widths[scale], size, bias=False)
        self["boundary"] = nn.Linear(widths[0], n_outputs)
        nn.init.constant_(self["boundary"].bias, -2)

    def forward(self, inputs):
        maps, pyramid = inputs.permute(0, 3, 1, 2), []
        for scale, depth in enumerate(self.depths):
            maps = functional.avg_pool2d(maps, 2, ceil_mode=True) if scale else maps
            maps = self[f"down{scale}"](maps)
            for step in range(depth):
                maps = self[f"down{scale}_{step}"](maps)
            pyramid.append(maps)
        for scale in reversed(range(len(pyramid) - 1)):
            lift = self[f"lift{scale}"].weight.T[..., None, None].expand(-1, -1, 2, 2)
            lifted = functional.conv_transpose2d(maps, lift, stride=2)
            height, width = pyramid[scale].shape[2:]
            lifted = lifted[:, :, :height, :width]
            maps = pyramid[scale] = self[f"up{scale}"](lifted.add_(pyramid[scale]))
        return {
            name: self[name](pyramid[scale].permute(0, 2, 3, 1))
            for name, (scale, _) in {"boundary": (0, None), **self.heads}.items()
        }

    def export(self):
        """Return the arrays that the package reads, by name."""
        arrays = {"boundary_bias": self["boundary"].bias}
        for name, part in self.items():
            if isinstance(part, Layer):
                arrays[name], arrays[f"{name}_bias"] = part.export()
            else:
                arrays[name] = part.weight.T
        return {name: array.detach().numpy().copy() for name, array in arrays.items()}

    @torch.no_grad()
    def warm_start(self, arrays, inputs=None):
        """Compute what the exported `arrays` do, though this network may be larger.

        Added channels, layers and scales have no say until trained. To go on training,
        give a typical batch of `inputs`, which sets the batch normalisation.
        """
        stored = {name: torch.tensor(np.float32(arrays[name])) for name in arrays}
        for name, part in self.items():
            if isinstance(part, Layer) and name in stored:
                part.load(stored[name], stored[f"{name}_bias"])
            elif isinstance(part, Layer) and part.residual:
                part.silence()
            elif name in stored:
                n_in, n_out = stored[name].shape
                n_out = min(n_out, len(part.weight))
                part.weight[:n_out] = 0
                part.weight[:n_out, :n_in] = stored[name].T[:n_out]
            elif name.startswith("lift"):
                part.weight.zero_()
        if "boundary_bias" in stored:
            bias = stored["boundary_bias"][: len(self["boundary"].bias)]
            self["boundary"].bias[: len(bias)] = bias
        self.eval()
        if inputs is not None:
            norms = [one for one in self.modules() if isinstance(one, nn.BatchNorm2d)]
            hooks = [one.register_forward_pre_hook(_adopt_statistics) for one in norms]
            self(inputs)
            for hook in hooks:
                hook.remove()
            self.train()
        return self

    def optimisers(self, rate=0.008):
        """Return Muon for the convolutions and AdamW for the rest."""
        named = list(self.named_parameters())
        filters = [one for name, one in named if name.endswith("filters")]
        others = [one for name, one in named if not name.endswith("filters")]
        return [
            torch.optim.Muon(filters, lr=rate, weight_decay=0.06),
            torch.optim.AdamW(others, 0.375 * rate, (0.9, 0.98), weight_decay=0.01),
        ]


def _adopt_statistics(norm, arguments):
    """Normalise by this batch's statistics, leaving the output as it was."""
    variance, mean = torch.var_mean(arguments[0], dim=(0, 2, 3))
    gain = norm.weight / (norm.running_var + norm.eps).sqrt()
    norm.bias += gain * (mean - norm.running_mean)
    norm.weight.copy_(gain * (variance + norm.eps).sqrt())
    norm.running_mean.copy_(mean)
    norm.running_var.copy_(variance)
