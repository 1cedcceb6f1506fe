"""Job files and settings as people really write them."""

import json
import tomllib

import pytest

from console.client import jobs
from loopwright.domain.core.errors import BadInput
from loopwright.settings import Settings

NOTHING = jobs.Options(None, [], None, None, None, False)
JOB = 'kind = "loop"\ngoal = """修复 slugify()，\n保留“中文”"""\nrepo = "../代码 库"\n'
JOB += '[[criteria]]\nid = "测试"\ntext = "测试通过"\ncheck = "pytest -q"\n'


def read(tmp_path, content, name="job.toml", options=NOTHING):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return jobs.read(str(tmp_path / name), options)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("job.toml", JOB),
        ("job.toml", "\ufeff" + JOB),
        ("job.toml", JOB.replace("\n", "\r\n")),
        (
            "JOB.JSON",
            "\ufeff" + json.dumps(tomllib.loads(JOB), ensure_ascii=False, indent=2).replace("\n", "\r\n"),
        ),
    ],
)
def test_a_bom_crlf_and_chinese_make_no_difference(tmp_path, name, content):
    kind, job = read(tmp_path, content, name)
    assert (kind, job.goal, job.criteria[0].id) == ("loop", "修复 slugify()，\n保留“中文”", "测试")
    assert job.repo == str(tmp_path.parent / "代码 库")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "`goal` is missing"),
        ('goal = "  "', "`goal` must not be empty"),
        ("goal = “smart”", "not valid TOML: Invalid value (at line 1, column 8)"),
        ('kind = "loop"\r\ngoal\xa0= "a"', 'at a no-break space, in: goal\xa0= "a"'),
        (f"```toml\n{JOB}```", "in: ```toml"),
        (JOB.encode("gbk"), "Save it as UTF-8"),
        (JOB.encode("utf-16"), "Save it as UTF-8"),
        (JOB.replace("goal", "gaol"), "unknown field `gaol` (did you mean `goal`?)"),
        (JOB.replace("check", "chek"), "unknown field `criteria[1].chek` (did you mean `check`?)"),
        ("usd = 5\n" + JOB, "unknown field `usd` (it belongs under `limits`)"),
        ('check = "make"\n' + JOB, "unknown field `check` (it belongs under `criteria`)"),
        (JOB + 'setup = "auto"', "`criteria[1].setup` (it belongs at the top, before `criteria`; "),
        (JOB.replace('"loop"', '"lop"'), "did you mean `loop`?"),
        (JOB.replace("[[criteria]]", "[criteria]"), "`criteria` must be a list"),
        (JOB.replace('"测试"', '"goal"'), "the id `goal` belongs to"),
        (JOB + JOB[JOB.index("[[") :], "the criterion id `测试` is used twice"),
        (JOB + "[limits]\nusd = -1", "`limits.usd` must be more than 0"),
        (JOB + "[limits]\nusd = nan", "`limits.usd`"),
        (JOB + "[limits]\nrounds = true", "`limits.rounds`"),
        (JOB + '[models]\nmaker = "opus"', "write provider:model[@effort]"),
        (JOB + '[models]\nmaker = "a:b@hgih"', "did you mean `high`?"),
        (JOB + 'report = "../junit.xml"', "must be a path inside the repository"),
        ('goal = "a\\u0000"', "`goal`: must not hold a NUL"),
        ('services = ["postgres"]\n' + JOB, "must be host:port"),
    ],
)
def test_a_broken_job_gets_a_message_that_names_the_cause(tmp_path, content, message):
    with pytest.raises(BadInput) as refusal:
        read(tmp_path, content)
    assert message in str(refusal.value)


def test_a_json_field_given_twice_is_ambiguous(tmp_path):
    with pytest.raises(BadInput, match="`goal` is given twice"):
        read(tmp_path, '{"goal": "a", "goal": "b"}', "job.json")


def test_a_file_without_end_is_refused():
    with pytest.raises(BadInput, match="/dev/zero is too large"):
        jobs.read("/dev/zero", NOTHING)


def test_options_override_the_file(tmp_path):
    _, job = read(
        tmp_path,
        JOB + "[limits]\nusd = 5\nrounds = 2",
        options=jobs.Options(None, ["make"], "uv sync", 1, None, False),
    )
    assert (job.limits.usd, job.limits.rounds, job.setup) == (1, 2, "uv sync")
    assert [criterion.check for criterion in job.criteria] == ["pytest -q", "make"]


def test_a_job_with_a_desktop_is_a_loop(tmp_path):
    assert read(tmp_path, 'goal = "Book it"\ndesktop = true').kind == "loop"


def test_a_bare_goal_is_a_mission_on_the_current_repository(repo, monkeypatch):
    monkeypatch.chdir(repo)
    kind, job = jobs.read("Tidy up package.json", NOTHING)
    assert (kind, job.repo, job.limits.usd) == ("mission", str(repo), 30)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[modles]", "unknown field `modles` (did you mean `models`?)"),
        ('[models]\npreset = "codex"', "it belongs at the top, before `models`"),
        ('verifier = "openai:gpt-6-luna"', "it belongs under `models`"),
        ('[temporal]\nadress = "x"', "did you mean `address`?"),
        ('[providers.local]\napi = "grpc"', "`providers.local.api`"),
        ("[models", "cannot be read"),
        pytest.param("#" * 1_000_001, "may hold up to 1,000,000 characters", id="huge"),
    ],
)
def test_broken_settings_get_a_message_that_names_the_cause(tmp_path, content, message):
    (tmp_path / "settings.toml").write_text(content)
    with pytest.raises(BadInput) as refusal:
        Settings.load(tmp_path)
    assert message in str(refusal.value)


def test_the_environment_outranks_the_settings_file_field_by_field(tmp_path, monkeypatch):
    (tmp_path / "settings.toml").write_text(
        '\ufeff[temporal]\r\naddress = "file:1"\r\ntask_queue = "mine"\r\n'
    )
    monkeypatch.setenv("LOOPWRIGHT_TEMPORAL__ADDRESS", "environment:2")
    temporal = Settings.load(tmp_path).temporal
    assert (temporal.address, temporal.task_queue) == ("environment:2", "mine")
