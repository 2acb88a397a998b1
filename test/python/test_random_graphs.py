"""A sample of the random graphs."""

import pytest
from random_graphs import check


@pytest.mark.parametrize("seed", range(60))
def test_graph(seed):
    check(seed)
