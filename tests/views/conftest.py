import pytest

from tests.support.user import enter_repository


@pytest.fixture
def project(tmp_path, monkeypatch):
    return enter_repository(tmp_path, monkeypatch)
