"""Each pass of the solver against its definition in matrix algebra."""

import graph_zoo as zoo
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from springcut.spectral.blocks import apply, column_dots, inner_products, recombine
from springcut.spectral.coarsening import coarsen
from springcut.spectral.level import make_level, residual, sweep
from springcut.spectral.ordering import breadth_first
from springcut.spectral.weights import read_weights, row_sums

WIDTH = 48


def level_of(graph):
    rows = read_weights(graph, check=True)
    degree = row_sums(rows)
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
    sweep(level_of(graph), old, -0.1, new, rhs, backward=backward)
    change = np.linalg.solve(triangle(shifted), rhs - shifted @ old)
    assert_allclose(new, old + change, atol=1e-12)


def test_long_rows_are_summed_in_tiles_and_swept_by_jacobi():
    rng = np.random.default_rng(0)
    weights = rng.random((450, 450)) * (rng.random((450, 450)) < np.linspace(0, 1, 450))
    weights = np.triu(weights + weights.T, 1)
    weights += weights.T
    level, operator = level_of(weights), np.eye(450) - weights / weights.sum(1)[:, None]
    old, rhs, new = rng.normal(size=(3, 450, WIDTH))
    assert level.has_long_rows
    sweep(level, old, -0.1, new, rhs)
    assert_allclose(new, old + (rhs - 0.1 * old - operator @ old) / 1.35, atol=1e-12)


def test_breadth_first_order_renumbers_and_splits(graph):
    side = np.random.default_rng(0).random(graph.shape[0]) < 0.15
    rows, order, bounds = breadth_first(read_weights(graph, check=False), side)
    kept = (graph.toarray() * (side[:, None] == side))[order][:, order]
    assert_allclose(rows.to_square(), kept)
    component = connected_components(kept > 0)[1]
    assert_allclose(np.repeat(np.arange(len(bounds) - 1), np.diff(bounds)), component)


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
    rows = read_weights(graph, check=False)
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
