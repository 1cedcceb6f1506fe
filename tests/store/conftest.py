import pytest

from loopwright.settings import Settings


@pytest.fixture(params=["sqlite", "postgresql"])
def settings(request, tmp_path):
    url = request.getfixturevalue("postgres").new_database() if request.param == "postgresql" else None
    return Settings.load(tmp_path).model_copy(update={"database_url": url})
