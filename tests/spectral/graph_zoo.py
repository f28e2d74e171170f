"""Graphs that strain an eigensolver, each small enough for a dense reference."""

import numpy as np
from scipy import linalg, sparse, spatial


def from_edges(first, second, weights=1.0, size=None):
    size = size or max(np.max(first), np.max(second)) + 1
    weights = np.broadcast_to(weights, np.shape(first)).astype(float)
    half = sparse.csr_array((weights, (first, second)), shape=(size, size))
    return half + half.T


def path(size, weights=1.0):
    return from_edges(np.arange(size - 1), np.arange(1, size), weights)


def ring(size):
    return from_edges(np.arange(size), (np.arange(size) + 1) % size)


def grid(*shape):
    graph = path(shape[0])
    for length in shape[1:]:
        graph = sparse.kronsum(graph, path(length))
    return sparse.csr_array(graph)


def star(size):
    return from_edges(np.full(size - 1, size - 1), np.arange(size - 1))


def with_hubs(graph, n_hubs, weight, share=1.0, rng=None):
    """The graph with more nodes, each linked to that share of the others."""
    size = graph.shape[0]
    is_linked = np.random.default_rng(rng).random((n_hubs, size)) < share
    spokes = sparse.csr_array(weight * is_linked)
    return sparse.block_array([[graph, spokes.T], [spokes, None]], format="csr")


def wheel(size):
    return with_hubs(ring(size - 1), 1, 1.0)


def small_stars(count):
    """Stars of three leaves, with their hubs faintly tied in a row."""
    hubs = 4 * np.arange(count) + 3
    return apart(*[star(4)] * count) + from_edges(hubs[:-1], hubs[1:], 1e-3)


def expander(size, rng):
    others = np.concatenate([rng.permutation(size) for _ in range(3)])
    return from_edges(np.tile(np.arange(size), 3), others)


def tree(size, rng):
    """A random tree whose early nodes are hubs."""
    children = np.arange(1, size)
    return from_edges(children, (children * rng.random(size - 1) ** 3).astype(int))


def regular_tree(size, n_children):
    children = np.arange(1, size)
    return from_edges(children, (children - 1) // n_children)


def nearest_neighbours(size, n_dimensions, rng):
    points = rng.normal(size=(size, n_dimensions))
    distance, other = spatial.KDTree(points).query(points, range(2, 10))
    weights = np.exp(-((distance / np.median(distance)) ** 2))
    return from_edges(np.repeat(np.arange(size), 8), other.ravel(), weights.ravel())


def broad_kernel(size, rng):
    """All eigenvalues but five are within a thousandth of 1."""
    squares = spatial.distance.pdist(rng.normal(size=(size, 5)), "sqeuclidean")
    return sparse.csr_array(spatial.distance.squareform(np.exp(-squares / 80)))


def pixels(image, width, reach=2.9):
    """Gaussian affinities between grey pixels within `reach` of each other."""
    places = np.indices(image.shape).reshape(2, -1).T
    first, second = spatial.KDTree(places).query_pairs(reach, output_type="ndarray").T
    difference = image.ravel()[first] - image.ravel()[second]
    return from_edges(first, second, np.exp(-((difference / width) ** 2)))


def speckled(side, rng):
    """A noisy ramp with a few specks of two to four pixels."""
    image = np.linspace(0, 0.3, side + 3) + rng.normal(0, 0.02, (side, side + 3))
    for row, col in rng.integers(0, side - 2, (9, 2)):
        image[row : row + 2, col : col + rng.integers(1, 3)] += rng.uniform(0.2, 0.5)
    return image


def reweighted(graph, decades, rng):
    """The same edges, with weights spread over so many powers of ten."""
    edges = sparse.triu(graph, 1).tocoo()
    weights = 10 ** -rng.uniform(0, decades, edges.nnz)
    return from_edges(edges.row, edges.col, weights, graph.shape[0])


def rescaled(graph, decades, rng):
    """The same edges, with degrees spread over so many powers of ten."""
    scale = sparse.diags_array(10 ** -rng.uniform(0, decades / 2, graph.shape[0]))
    return scale @ graph @ scale


def bridged(parts, bridge):
    """The parts in a row, each tied to the next by one edge."""
    graph = sparse.block_diag(parts, "csr")
    starts = np.cumsum([part.shape[0] for part in parts[:-1]])
    return graph + from_edges(starts - 1, starts, bridge, graph.shape[0])


def complete(size):
    return sparse.csr_array(1 - np.eye(size))


def lone(size):
    return sparse.csr_array((size, size))


def apart(*parts):
    return sparse.block_diag(parts, "csr")


ZOO = {
    "path": lambda rng: path(700),
    "ring": lambda rng: ring(600),
    "grid": lambda rng: grid(26, 26),
    "cube": lambda rng: grid(9, 9, 9),
    "hypercube": lambda rng: grid(*[2] * 9),
    "star": lambda rng: star(500),
    "wheel": lambda rng: wheel(600),
    "stars": lambda rng: bridged([star(100)] * 6, 1.0),
    "small stars, leaves first": lambda rng: small_stars(150),
    "complete": lambda rng: complete(250),
    "broad kernel": lambda rng: broad_kernel(500, rng),
    "bipartite": lambda rng: sparse.kron(path(2), np.ones((150, 150)), "csr"),
    "expander": lambda rng: expander(800, rng),
    "tree": lambda rng: tree(800, rng),
    "neighbours in 2-D": lambda rng: nearest_neighbours(800, 2, rng),
    "neighbours in 20-D": lambda rng: nearest_neighbours(800, 20, rng),
    "specks": lambda rng: pixels(speckled(28, rng), 0.1),
    "sharp specks": lambda rng: pixels(speckled(28, rng), 0.03),
    "noise": lambda rng: pixels(rng.random((25, 30)), 0.03),
    "wide reach": lambda rng: pixels(speckled(28, rng), 0.2, reach=9),
    "long rows": lambda rng: pixels(speckled(28, rng), 0.08, reach=14),
    "self-loops": lambda rng: (
        grid(25, 28) + sparse.diags_array(10 ** rng.uniform(-3, 6, 700))
    ),
    "weights over 6 decades": lambda rng: reweighted(grid(25, 28), 6, rng),
    "weights over 30 decades": lambda rng: reweighted(grid(25, 28), 30, rng),
    "path over 30 decades": lambda rng: reweighted(path(600), 30, rng),
    "degrees over 30 decades": lambda rng: rescaled(grid(25, 28), 30, rng),
    "degrees over 200 decades": lambda rng: rescaled(grid(25, 28), 200, rng),
    "fading path": lambda rng: path(300, 0.2 ** np.arange(299)),
    "faint bridges": lambda rng: bridged([grid(9, 10)] * 6, 10.0 ** -np.arange(4, 9)),
    "many cliques": lambda rng: bridged([complete(6)] * 120, 1e-7),
    "invisible bridges": lambda rng: bridged([complete(4)] * 150, 1e-60),
    "equal components": lambda rng: apart(*[grid(12, 14)] * 3),
    "lone nodes": lambda rng: apart(lone(2), grid(20, 25), lone(1), path(2)),
    "many components": lambda rng: apart(*[ring(9)] * 60),
    "no edges": lambda rng: lone(400),
}


def degrees(graph):
    degree = np.asarray(graph.sum(axis=1), float).ravel()
    return np.where(degree > 0, degree, 1)


def normalised_laplacian(graph):
    weights, root = graph.toarray().astype(float), np.sqrt(degrees(graph))
    np.fill_diagonal(weights, 0)
    return (np.diag(weights.sum(axis=1)) - weights) / root / root[:, None]


def true_values(graph):
    return linalg.eigvalsh(normalised_laplacian(graph))
