import pytest


@pytest.fixture(autouse=True)
def no_page(monkeypatch):
    """These tests read the terminal, and drawing the page takes longer than their studies."""
    monkeypatch.setattr("coldray.api.studies.write_outputs", lambda *arguments: None)
    monkeypatch.setattr("coldray.report.export.outputs.write_outputs", lambda *arguments: None)
