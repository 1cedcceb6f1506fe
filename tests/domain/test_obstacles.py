"""Which failures on the baseline no maker could mend. The outputs are real tools', cut to a few lines."""

import pytest

from loopwright.domain.checks import CheckRun
from loopwright.domain.obstacles import Setting, obstacle

MANIFESTS = """
name = "calc"
dependencies = ["pytest-mock>=3", "appdirs==1.4.4"]
{"name": "calc", "devDependencies": {"jest": "29", "is-number": "7.0.0"}}
"""
SETTING = Setting(goal="Fix the rounding", manifests=MANIFESTS, recipe="make install")
ONE_OF_EACH = {"test_a": "passed", "test_b": "failed"}
NOT_INSTALLED = "its dependencies are not installed"

CANNOT_RUN = {
    "uv on a fresh clone": (
        "Creating virtual environment at: .venv\nerror: Failed to download `colorama==0.4.6`\n"
        "  cause: Network connectivity is disabled, but the requested data wasn't found in the cache for: …",
        None,
        NOT_INSTALLED,
    ),
    "Poetry, falling back on the pytest that the PATH has": (
        "Creating virtualenv cleo-y9BIeumx-py3.11 in ~/.cache/pypoetry/virtualenvs\n"
        "FAILED tests/test_utils.py::test_format_time[7200.0-2 hrs] - AssertionError",
        ONE_OF_EACH,
        NOT_INSTALLED,
    ),
    "corepack without the pinned version": (
        "! Corepack is about to download …/pnpm-10.12.1.tgz\n"
        "Network access disabled by the environment; can't reach …/pnpm-10.12.1.tgz",
        None,
        NOT_INSTALLED,
    ),
}
SHOWS_THE_BUG = {
    "pytest": (
        "FAILED tests/test_utils.py::test_format_time[7200.0-2 hrs] - AssertionError: '20 hrs' == '2 hrs'",
        ONE_OF_EACH,
    ),
    "Vitest under pnpm": (
        " Test Files  3 failed | 11 passed (14)\n      Tests  6 failed | 481 passed (487)\n"
        " ELIFECYCLE  Test failed. See above for more details.",
        None,
    ),
}


@pytest.mark.parametrize(("output", "tests", "cause"), CANNOT_RUN.values(), ids=CANNOT_RUN)
def test_a_check_that_cannot_run_is_stopped_with_its_cause(output, tests, cause):
    assert cause in (obstacle(CheckRun(exit_code=1, output=output, tests=tests), SETTING) or "")


@pytest.mark.parametrize(("output", "tests"), SHOWS_THE_BUG.values(), ids=SHOWS_THE_BUG)
def test_a_check_that_shows_the_bug_goes_on_to_a_maker(output, tests):
    assert obstacle(CheckRun(exit_code=1, output=output, tests=tests), SETTING) is None


REFUSED = "curl: (7) Failed to connect to localhost port 8000: Connection refused"
NO_DOTENV = "warning: .env not found"


@pytest.mark.parametrize(
    ("check", "output", "is_stopped"),
    [
        ("curl localhost:8000 2>&1 && true", REFUSED, True),
        ("python app.py & sleep 1; curl localhost:8000", REFUSED, False),
        ("npm test", "connect ECONNREFUSED 127.0.0.1:6379\n  0 passing\n  3 failing", True),
        ("npm test", "retrying after ECONNREFUSED\n  12 passing\n  1 failing", False),
        ("npm test", f"{NO_DOTENV}\nTests: 2 failed, 2 total", True),
        ("npm test", f"{NO_DOTENV}\nTests: 1 failed, 8 passed, 9 total", False),
        ("go test ./...", f"{NO_DOTENV}\nok  \tcalc/a\t0.1s\nFAIL\tcalc/b", False),
        ("bash test.sh", "test.sh: line 3: slugify: command not found", False),
        ("bash test.sh", "test.sh: line 3: jq: command not found", True),
        ("bash test.sh", "test.sh: line 3: pytest: command not found", True),
        ("slugify", "bash: line 1: slugify: command not found", True),
    ],
)
def test_the_same_words_can_be_an_obstacle_or_the_task(check, output, is_stopped):
    setting = Setting(goal="Add slugify, so that pytest passes", check=check, withheld=[".env"])
    assert bool(obstacle(CheckRun(exit_code=1, output=output, tests=None), setting)) == is_stopped
