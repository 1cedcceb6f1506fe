"""Every adapter, against a real Gitea and the stand-ins for GitHub and GitLab. A page has two items."""

from contextlib import nullcontext
from dataclasses import replace

import pytest
from temporalio.exceptions import ApplicationError
from temporalio.testing import ActivityEnvironment

from activities.forges.api import ForgeError, Unavailable
from activities.forges.connecting import connect, waiting_out_trouble
from activities.forges.forge import Head
from activities.forges.issues import open_issues
from console.client.doctor import forge_logins
from loopwright.domain.core.errors import BadInput
from loopwright.domain.forges.following import quoted_failure, unanswered
from tests.support.forge_stand_ins import GitHub, GitLab, Refusal
from tests.support.gitea import WORKFLOW, settings_for
from tests.support.repos import FIXED, commit, git


@pytest.fixture(params=["gitea", GitHub, GitLab])
def hosted(request, repo):
    commit(repo, WORKFLOW)
    is_real = request.param == "gitea"
    with (
        nullcontext(request.getfixturevalue("gitea").host(repo)) if is_real else request.param(repo) as forge
    ):
        yield forge


@pytest.fixture
def github(repo):
    with GitHub(repo) as forge:
        yield forge


async def opened(forge, hosted, branch):
    git(hosted.folder, "switch", "--quiet", "--create", branch, "main")
    commit(hosted.folder, {"calc.py": f"# {branch}\n{FIXED}"})
    hosted.git("push", branch)
    return await forge.open_pull(Head(hosted.name, branch), "main", "Double", "Because.")


async def test_issues(hosted, tmp_path):
    settings = settings_for(hosted.site, tmp_path / "home")
    wanted = [hosted.add_issue(f"Bug {number}", "", "good & easy") for number in range(3)]
    hosted.add_issue("Done", label="good & easy", is_open=False)
    other = hosted.add_issue("Übel", "It fails.", "hard")
    for user in ("stranger", "reviewer", "owner"):
        hosted.add_comment(user, other, f"Says {user}")
    async with connect(settings, hosted.url) as forge:
        await opened(forge, hosted, "one")
        issue, comments = await forge.issue(other), await forge.issue_comments(other)
        assert (issue.title, issue.text, issue.author) == ("Übel", "It fails.", "stranger")
        assert [each.text for each in comments] == ["Says stranger", "Says reviewer", "Says owner"]
        assert await forge.writers_among(comments) == {"reviewer", "owner"}
        with pytest.raises(ForgeError, match="404"):
            await forge.issue(999)
    assert [each.number for each in await open_issues(settings, hosted.url, "good & easy")] == wanted
    assert await open_issues(settings, hosted.url, "unknown") == []

    expired = settings_for(hosted.site, tmp_path / "home", token="e" * 40)
    with pytest.raises(BadInput, match=r"401.*may have expired") as refusal:
        await open_issues(expired, hosted.url, "hard")
    assert "e" * 40 not in str(refusal.value)
    (finding,) = await forge_logins(expired, tmp_path)
    assert not (finding.ok or finding.needed) and "may have expired" in finding.detail


async def test_doctor_tries_the_login_of_the_settings_or_of_the_checkout(gitea, repo, tmp_path):
    hosted = gitea.host(repo)
    (finding,) = await forge_logins(settings_for(hosted.site, tmp_path / "home"), tmp_path)
    assert finding.ok and "signed in as author" in finding.detail

    without_a_token = settings_for(hosted.site, tmp_path / "home", token="")
    git(repo, "remote", "add", "own", hosted.url.replace("://", f"://author:{hosted.site.token}@"))
    (finding,) = await forge_logins(without_a_token, repo)
    assert finding.ok and "the login in the remote's URL" in finding.detail


async def test_pull_requests(hosted, tmp_path):
    async with connect(settings_for(hosted.site, tmp_path / "home"), hosted.url) as forge:
        assert await forge.default_branch() == "main"
        pull, other = await opened(forge, hosted, "loopwright/one"), await opened(forge, hosted, "two")
        head = Head(hosted.name, "loopwright/one")
        assert (pull.state, pull.base, pull.text) == ("open", "main", "Because.")
        assert pull.head == git(hosted.folder, "rev-parse", head.branch).strip()
        with pytest.raises(ForgeError, match="already exists"):
            await forge.open_pull(head, "main", "Again", "")

        await forge.comment(pull.number, "Mine")
        hosted.add_comment("stranger", pull.number, "Theirs")
        hosted.add_review("reviewer", pull.number, "changes", "Not yet", "Rename this")
        hosted.add_review("owner", pull.number, "approval", "Fine by me", "But a typo")
        hosted.add_review("reviewer", pull.number, "draft", "Unsent", "Unsent too")
        comments = unanswered(await forge.pull_comments(pull.number), ())
        assert {each.text: (each.author, each.place) for each in comments} == {
            "Mine": ("author", ""),
            "Theirs": ("stranger", ""),
            "Not yet": ("reviewer", ""),
            "Rename this": ("reviewer", "calc.py, line 1"),
            "But a typo": ("owner", "calc.py, line 1"),
        }
        assert len({each.id for each in comments}) == 5

        hosted.fail_job(pull.head, f"calc.py:1: E501\nThe token is {hosted.site.token}")
        hosted.add_status(pull.head, "docs", "success")
        hosted.add_status(pull.head, "slow", "pending")
        checks = {each.state: each for each in await forge.checks(pull)}
        assert (checks["passed"].name, checks["pending"].name) == ("docs", "slow")
        told = quoted_failure(checks["failed"], await forge.log(checks["failed"])).text
        assert "\ncalc.py:1: E501\nThe token is [[secret:token]]" in told and "Cleaning up" not in told

        hosted.close(other.number)
        hosted.merge(pull.number)
        assert [(await forge.pull(each.number)).state for each in (pull, other)] == ["merged", "closed"]
        assert [each.number async for each in forge.pulls_from(head)] == [pull.number]
    if isinstance(hosted, GitHub):  # its logs are on another host
        assert [each["Authorization"] for each in hosted.storage.headers] == [None]


async def test_an_unchanged_answer_costs_none_of_githubs_rate_limit(github, tmp_path):
    settings = settings_for(github.site, tmp_path / "home")
    for _ in range(3):
        github.add_issue("Bug", label="easy")
    assert await open_issues(settings, github.url, "easy") == await open_issues(settings, github.url, "easy")
    assert (len(github.requests), github.charged) == (4, 2)


@pytest.mark.parametrize(
    ("status", "message", "headers", "seconds"),
    [
        (403, "API rate limit exceeded", {"x_ratelimit_remaining": 0, "x_ratelimit_reset": 2**40}, 3_600),
        (403, "You have exceeded a secondary rate limit", {"retry_after": 7}, 7),
        (403, "You have exceeded a secondary rate limit", {}, 60),
        (429, "Too many requests", {"retry_after": "Mon, 04 Jan 2027 10:00:00 GMT"}, 60),
        (502, "Bad gateway", {}, 0),
        (403, "Resource not accessible by personal access token", {}, None),
    ],
)
async def test_a_limit_is_waited_out_and_a_refusal_is_not(
    github, tmp_path, status, message, headers, seconds
):
    github.refusals.append(Refusal(status, message, **headers))
    async with connect(settings_for(github.site, tmp_path / "home"), github.url) as forge:
        with pytest.raises(ForgeError) as raised:
            await forge.default_branch()
        assert (raised.value.seconds if isinstance(raised.value, Unavailable) else None) == seconds
        assert await forge.default_branch() == "main"


@pytest.mark.parametrize(("seconds", "attempt", "is_retried"), [(90, 50, True), (0, 5, True), (0, 6, False)])
def test_a_step_outwaits_any_limit_but_not_any_outage(seconds, attempt, is_retried):
    def step():
        with waiting_out_trouble():
            raise Unavailable("Later.", seconds)

    environment = ActivityEnvironment()
    environment.info = replace(environment.info, attempt=attempt)
    with pytest.raises(ApplicationError if is_retried else Unavailable) as raised:
        environment.run(step)
    assert not seconds or raised.value.next_retry_delay.total_seconds() == seconds


async def test_a_link_to_another_host_is_not_followed(github, site, tmp_path):
    github.respond = lambda *_: (200, [], {"Link": f'<{site.url}/more>; rel="next"'})
    with pytest.raises(BadInput, match="not given its token"):
        await open_issues(settings_for(github.site, tmp_path / "home"), github.url, "easy")
    assert site.hits == []


async def test_a_team_that_may_only_read_is_no_writer_on_gitea(gitea, tmp_path):
    gitea.api("owner", "POST", "/orgs", username="firm")
    gitea.api("owner", "POST", "/orgs/firm/repos", name="calc")
    for right, members in {"write": ("author", "reviewer"), "read": ("stranger", "reviewer")}.items():
        units = {"repo.code": right, "repo.pulls": right}
        team = gitea.api("owner", "POST", "/orgs/firm/teams", name=right, permission=right, units_map=units)[
            "id"
        ]
        for path in ("repos/firm/calc", *(f"members/{each}" for each in members)):
            gitea.api("owner", "PUT", f"/teams/{team}/{path}")
    async with connect(settings_for(gitea.site, tmp_path / "home"), f"{gitea.url}/firm/calc") as forge:
        assert [await forge.can_write(each) for each in ("owner", "reviewer", "stranger")] == [
            True,
            True,
            False,
        ]
