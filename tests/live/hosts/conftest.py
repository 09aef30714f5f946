import pytest
from live.harness.agent import Agent
from live.harness.hosts import HOSTS


@pytest.fixture(params=HOSTS, ids=lambda host: host.label)
def host(request):
    return request.param


@pytest.fixture
def agent(host, a, monkeypatch):
    """The host on clone `a`, not yet wired."""
    monkeypatch.delenv("GITMEMO_CAPTURE_AUTO")
    return Agent(host, a)
