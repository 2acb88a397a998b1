"""A sample of the random graphs."""

import pytest
import random_graphs
import random_streams


@pytest.mark.parametrize("seed", range(60))
def test_graph(seed):
    random_graphs.check(seed)


@pytest.mark.parametrize("seed", range(60))
def test_stream(seed):
    random_streams.check(seed)
