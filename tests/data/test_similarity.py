import numpy as np
import pytest
from scipy.sparse import coo_matrix, csgraph

from unimo_sum.data.similarity import connected_components


@pytest.mark.parametrize("edges", [1, 100, 300, 2000, "one chain"])
def test_components_are_scipys(edges):
    """Their numbers too, as a resumed run must hold out the same rows."""
    random = np.random.default_rng(0)
    order = random.permutation(500)
    links = np.stack([order[:-1], order[1:]]) if edges == "one chain" else random.integers(500, size=(2, edges))
    graph = coo_matrix((np.ones(links.shape[1], bool), tuple(links)), shape=(500, 500))
    assert connected_components(links, 500).tolist() == csgraph.connected_components(graph, directed=False)[1].tolist()
