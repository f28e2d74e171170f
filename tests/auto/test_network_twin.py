"""The package's network against the PyTorch twin that its weights are trained in."""

import runpy
from importlib import resources
from pathlib import Path

import numpy as np
import pytest

from springcut.learned.model import Model
from springcut.learned.network import DESCRIPTOR_SCALES, network_inputs, single_pass

torch = pytest.importorskip("torch")
Network = runpy.run_path(Path(__file__).parents[2] / "fit" / "network.py")["Network"]
SHIPPED = [path.stem for path in resources.files("springcut.learned").glob("*.npz")]


def assert_twins_agree(twin, model):
    view = np.random.default_rng(0).standard_normal((48, 80, 3), np.float32) / 4
    view[10:30, 20:45] += 1
    expected = twin(torch.from_numpy(network_inputs(view))[None])
    expected["boundary"] = expected["boundary"].sigmoid()
    maps = single_pass(model, view)
    found = {"boundary": maps.probabilities, **maps.descriptors}
    assert found.keys() == expected.keys()
    for name, values in found.items():
        assert values.std() > 1e-3
        np.testing.assert_allclose(values, expected[name][0].detach(), atol=1e-3)


@pytest.mark.parametrize("name", [n for n in sorted(SHIPPED) if Model.load(n).widths])
def test_a_shipped_network_gives_its_twins_outputs(name):
    model = Model.load(name)
    sizes = {name: array.shape[-1] for name, array in model.weights.items()}
    heads = {k: (at, sizes[k]) for k, at in DESCRIPTOR_SCALES.items() if k in sizes}
    twin = Network(model.widths, model.depths, sizes["boundary"], heads)
    assert_twins_agree(twin.warm_start(model.weights), model)


def test_a_grown_network_starts_where_the_smaller_one_ended():
    torch.manual_seed(0)
    smaller = Network((16, 16, 32), (1, 0, 1)).export()
    grown = Network((16, 32, 48, 16, 16, 16), (1, 1, 2, 1, 1, 1))
    grown.warm_start(smaller, torch.randn(2, 64, 64, 5)).eval()
    assert_twins_agree(grown, Model.of(smaller))
    assert_twins_agree(grown, Model.of(grown.export()))
