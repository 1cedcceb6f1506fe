import pytest

from tests.briefs.conftest import site, weekly
from tests.store.conftest import settings
from tests.upkeep.hooks import Hooks

__all__ = ["settings", "site", "weekly"]


@pytest.fixture
def hooks():
    with Hooks() as hooks:
        yield hooks
