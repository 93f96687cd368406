import threading

import pytest

from tests.faults.hub import Hub
from tests.faults.jobs import Jobs


@pytest.fixture(scope="session")
def hub(models):
    with Hub(models["base"]) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="session")
def jobs(models, hub, tmp_path_factory):
    """The first run starts the server that all are forked from, so all of them know only the local hub."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_ENDPOINT", hub.url)
        patch.setenv("HF_HOME", str(tmp_path_factory.mktemp("hub")))
        patch.setenv("HF_HUB_CACHE", str(tmp_path_factory.mktemp("hub-cache")))
        patch.setenv("HF_HUB_OFFLINE", "0")
        patch.setenv("NO_PROXY", "127.0.0.1")
        patch.delenv("HF_TOKEN", raising=False)
        return Jobs(tmp_path_factory.mktemp("jobs"), models)
