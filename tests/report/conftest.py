import pytest


@pytest.fixture
def no_figures(monkeypatch):
    """Drawing takes a second, and has its own tests."""
    monkeypatch.setattr("glnpipe.report.figures.write_figures", lambda *_: {})
