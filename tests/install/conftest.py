import pytest


@pytest.fixture(autouse=True)
def no_agents_on_the_path(programs):
    """Every test here looks for agents."""
