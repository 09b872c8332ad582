import contextlib

import pytest

from bench.chaos_cluster import Cluster


@pytest.fixture
def start_cluster(own_github, tmp_path):
    with contextlib.ExitStack() as running:

        def start(workers=1, **settings):
            cluster = Cluster(own_github, tmp_path, services=1, workers=workers, **settings)
            running.enter_context(cluster)
            running.callback(cluster.assert_clean)
            return cluster

        yield start
