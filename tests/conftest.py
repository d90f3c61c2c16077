import gc

import pytest

# As the command line does. Compiling makes many objects and little garbage.
gc.set_threshold(200_000, 50, 100)


@pytest.fixture
def uncompiled(monkeypatch):
    """Runs users' functions as plain Python, where numba's seconds are not what is tested."""
    monkeypatch.setattr("rlbench.families.tabular.user.algorithm.IS_COMPILING", False)
