import graph_zoo as zoo
import numpy as np
import pytest

from springcut.cuts.recursive import Part
from springcut.spectral.fiedler import fiedler_vector
from springcut.spectral.weights import read_weights, row_sums

SMALL = {
    f"{make.__name__} of {size}": lambda rng, make=make, size=size: make(size)
    for make in (zoo.path, zoo.ring, zoo.star, zoo.complete)
    for size in (2, 3, 4, 8, 12)
}
GRAPHS = {name: make for name, make in zoo.ZOO.items() if name != "no edges"} | SMALL


@pytest.mark.parametrize("name", GRAPHS)
def test_its_rayleigh_quotient_is_the_second_eigenvalue(name):
    whole = Part.whole(read_weights(GRAPHS[name](np.random.default_rng(0)), True))
    rows = max(whole.components(), key=lambda part: part.nodes.size).rows
    graph, degree = rows.to_sparse(), row_sums(rows)

    unit = np.sqrt(degree) * fiedler_vector(rows, degree)

    unit /= np.linalg.norm(unit)
    assert abs(unit @ np.sqrt(degree / degree.sum())) < 1e-6
    found = unit @ zoo.normalised_laplacian(graph) @ unit
    assert found == pytest.approx(zoo.true_values(graph)[1], rel=0.01, abs=1e-12)
