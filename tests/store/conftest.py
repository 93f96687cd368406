import pytest

from hapda_cli.store.cache import Cache


@pytest.fixture
def cache(tmp_path):
    opened = Cache(tmp_path / "cache")
    yield opened
    opened.close()


@pytest.fixture
def ran(monkeypatch):
    """The kind of pass and the text, for each time that the engine runs one."""
    from hapda_cli.models.engine import Engine

    calls, run = [], Engine.run

    def watched(engine, passes, texts):
        calls.extend((wanted.kind, text) for wanted in passes for text in texts)
        return run(engine, passes, texts)

    monkeypatch.setattr(Engine, "run", watched)
    return calls
