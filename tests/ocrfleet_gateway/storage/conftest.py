import pytest

from ocrfleet_gateway.settings import StorageSettings


@pytest.fixture
def settings(tmp_path):
    """tests/services runs test_store.py again, with PostgreSQL here."""
    return StorageSettings(data_dir=tmp_path / "data")
