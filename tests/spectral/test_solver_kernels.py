"""Each pass of the solver against its definition in matrix algebra."""

import graph_zoo as zoo
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from springcut.spectral.blocks import apply, column_dots, inner_products, recombine
from springcut.spectral.coarsening import coarsen
from springcut.spectral.level import make_level, residual, sweep
from springcut.spectral.weights import read_weights

WIDTH = 48


def level_of(graph):
    rows, degree = read_weights(graph, check=True)
    return make_level(rows, 1 / degree, degree, np.dtype(np.float64))


def as_dense(rows):
    return sparse.csr_array((rows.data, rows.indices, rows.indptr)).toarray()


@pytest.fixture(scope="module")
def graph():
    picture = zoo.pixels(zoo.speckled(14, np.random.default_rng(0)), 0.1)
    return picture + sparse.eye_array(picture.shape[0])


@pytest.fixture(scope="module")
def operator(graph):
    return np.eye(graph.shape[0]) - graph.toarray() / zoo.degrees(graph)[:, None]


@pytest.fixture
def blocks(graph):
    return list(np.random.default_rng(1).normal(size=(3, graph.shape[0], WIDTH)))


def test_residual(graph, operator, blocks):
    block, rhs, out = blocks
    gains = np.linspace(0, 1, WIDTH)
    residual(level_of(graph), block, gains, out, rhs)
    assert_allclose(out, rhs + block * gains - operator @ block, atol=1e-13)


@pytest.mark.parametrize(("backward", "triangle"), [(False, np.tril), (True, np.triu)])
def test_sweep_is_gauss_seidel(graph, operator, blocks, backward, triangle):
    old, rhs, new = blocks
    shifted = operator + 0.1 * np.eye(len(old))
    sweep(level_of(graph), 0.1, rhs, old, new, backward=backward)
    change = np.linalg.solve(triangle(shifted), rhs - shifted @ old)
    assert_allclose(new, old + change, atol=1e-12)


def test_coarse_level_is_the_galerkin_product(graph, operator):
    level = level_of(graph)
    coarse, transfer = coarsen(level, n_kept=4)
    up, down = as_dense(transfer.prolong), as_dense(transfer.restrict)

    assert coarse.size < level.size / 3
    assert up.min() >= 0
    assert_allclose(up.sum(axis=1), 1)
    assert_allclose(coarse.mass, level.mass @ up)
    assert_allclose(down, up.T * level.mass / coarse.mass[:, None], atol=1e-15)
    coarse_operator = np.diag(coarse.diagonal) - as_dense(coarse.affinities)
    assert_allclose(coarse_operator, down @ operator @ up, atol=1e-14)


def test_coarsening_does_not_fill_an_expander_in():
    level = level_of(zoo.expander(5000, np.random.default_rng(0)))
    coarse, _ = coarsen(level, n_kept=4)
    assert coarse.affinities.data.size < 2 * level.affinities.data.size


def test_apply(graph, blocks):
    block, out, _ = blocks
    rows, _ = read_weights(graph, check=False)
    apply(rows, block, out)
    apply(rows, block, out, add=True)
    assert_allclose(out, 2 * graph @ block, atol=1e-12)


def test_dense_block_arithmetic_over_many_chunks():
    rng = np.random.default_rng(0)
    blocks, scale = list(rng.normal(size=(3, 17_000, WIDTH))), rng.random(17_000)
    joined, mix = np.hstack(blocks), rng.normal(size=(3 * WIDTH, WIDTH))
    products = joined.T * scale**2 @ joined

    assert_allclose(inner_products(blocks, 2, scale), products[: 2 * WIDTH], atol=1e-9)
    assert_allclose(column_dots(*blocks[:2], scale), products.diagonal(WIDTH)[:WIDTH])
    change = np.empty_like(blocks[0])
    recombine(blocks, mix, change)
    assert_allclose(blocks[0], joined @ mix, atol=1e-12)
    assert_allclose(change, joined[:, WIDTH:] @ mix[WIDTH:], atol=1e-12)
