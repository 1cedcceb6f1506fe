import os
import time
from contextlib import closing, suppress

import hypothesis
import pytest
from hypothesis.internal.conjecture import providers
from sqlalchemy import delete
from temporalio.service import RPCError

from activities.sources.headless_browser import find_chromium
from loopwright.settings import Settings
from loopwright.store.tables import memos
from tests.support.briefs import Weekly, highlights, sorts
from tests.support.command_line import ForkServer
from tests.support.hooks import Hooks
from tests.support.needs import missing
from tests.support.postgres import PROGRAMS, Postgres
from tests.support.repos import BROKEN, repository
from tests.support.scripts import ScriptedRoles
from tests.support.site import Site
from tests.support.stack import SHARED_RULES, Stack, clean_environment, eventually
from worker.supervisor import control

IS_COOLDOWN = memos.c.key.startswith("cooldown:")
UNSETTLED = "SELECT DISTINCT id FROM runs WHERE about IS NULL AND (NOT finished OR updated_at > :since)"

QUICK_FOLDERS = {"domain", "models", "sources", "store", "missions", "console", "upkeep", "runs"}
SLOW_FIXTURES = {"fork_server", "postgres", "chromium_program", "backend", "way"}  # every stack has the first

os.environ.update(SHARED_RULES | os.environ)  # many tests move HOME

# Hypothesis also draws on the constants of whatever has been imported, so the order of tests would change
# the examples.
providers._get_local_constants = providers.Constants
hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=200
)
hypothesis.settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--postgres", action="store_true", help="Keep the shared stack's store in PostgreSQL.")
    parser.addoption("--quick", action="store_true", help="Leave out most tests that start other programs.")


def pytest_collection_modifyitems(config, items):
    # The long ones start first, so that the suite does not end with one core waiting for them.
    items.sort(key=lambda item: not item.get_closest_marker("timeout"))
    if config.option.quick:
        config.hook.pytest_deselected(items=[item for item in items if not is_quick(item)])
        items[:] = filter(is_quick, items)


def is_quick(item):
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    is_slow = (
        item.path.parent.name not in QUICK_FOLDERS
        or SLOW_FIXTURES.intersection(item.fixturenames)
        or parameters.get("settings") == "postgresql"
        or item.get_closest_marker("timeout")
    )
    return item.get_closest_marker("smoke") or not is_slow


@pytest.fixture(scope="session")
def postgres():
    if not PROGRAMS:
        missing("PostgreSQL")
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def chromium_program():
    return find_chromium(None) or missing("Chromium")


@pytest.fixture(scope="session")
def fork_server():
    with closing(ForkServer(clean_environment())) as server:
        yield server


@pytest.fixture(scope="session")
def shared_stack(tmp_path_factory, request, fork_server):
    database = request.getfixturevalue("postgres").new_database() if request.config.option.postgres else None
    with Stack(tmp_path_factory.mktemp("home"), database, fork_server) as stack:
        yield stack.up()


@pytest.fixture
def stack(shared_stack):
    """Already running. A test may kill and restart its processes, but not change their settings."""
    provider = shared_stack.provider
    real_clock = provider.clock
    for record in (
        provider.requests,
        provider.probes,
        provider.refreshes,
        provider.refused,
        provider.violations,
        provider.missing,
    ):
        record.clear()
    yield shared_stack
    if control.is_down(shared_stack.settings):
        shared_stack.up()
    # A run that has published its ending may still send a notice, which the next test would receive.
    for (run_id,) in shared_stack.sql(UNSETTLED, since=time.time() - 10):
        with suppress(RPCError):
            handle = shared_stack.handle(run_id)
            if not shared_stack.call(handle.describe()).close_time:
                shared_stack.call(handle.cancel())
                eventually(lambda handle=handle: shared_stack.call(handle.describe()).close_time)
    provider.trouble, provider.clock = None, real_clock
    shared_stack.call(shared_stack.store.write(lambda db: db.execute(delete(memos).where(IS_COOLDOWN))))
    assert provider.violations == []


@pytest.fixture
def own_stack(tmp_path, fork_server):
    """Not yet started. Its loops avoid Anthropic's SDK, which takes each new worker a second to import."""
    with Stack(tmp_path / "home", fork_server=fork_server) as stack:
        stack.env["LOOPWRIGHT_MODELS__VERIFIER"] = "openai:gpt-6.2-sol@high"
        yield stack
    assert stack.provider.violations == []


@pytest.fixture
def scripted(stack):
    stack.provider.script = ScriptedRoles()
    return stack.provider.script


@pytest.fixture
def repo(tmp_path):
    return repository(tmp_path / "repo", {"calc.py": BROKEN, "README.md": "Doubles numbers.\n"})


@pytest.fixture
def site():
    with Site() as site:
        yield site


@pytest.fixture
def weekly(stack, scripted, site, tmp_path):
    scripted.sorter, scripted.highlighter = sorts, highlights()
    return Weekly(stack, site, tmp_path / "briefs")


@pytest.fixture(params=["sqlite", "postgresql"])
def settings(request, tmp_path):
    url = request.getfixturevalue("postgres").new_database() if request.param == "postgresql" else None
    return Settings.load(tmp_path).model_copy(update={"database_url": url})


@pytest.fixture
def hooks():
    with Hooks() as hooks:
        yield hooks
