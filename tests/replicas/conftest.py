from contextlib import ExitStack

import pytest

from tests.replicas.cluster import Cluster


@pytest.fixture(scope="session")
def running(tmp_path_factory):
    with ExitStack() as stack:
        yield Cluster(stack, tmp_path_factory.mktemp("cluster"))


@pytest.fixture
def cluster(running):
    running.provider.reset()
    running.store.flushall()
    return running
