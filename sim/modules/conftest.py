import numpy as np
import pytest

from dmf.golden.core.dimensions import dimensions
from sim.design import design


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def link():
    return design().link


@pytest.fixture
def size(link):
    return dimensions(link)
