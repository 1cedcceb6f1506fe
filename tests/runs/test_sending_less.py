"""What an agent is spared, since it pays for all of it again on every turn."""

import re

import pytest

from activities.roles.commander import SubmitPlan
from activities.roles.editor import SubmitSynthesis
from activities.tools.files import ReadFile
from loopwright.domain.text.repeats import Repeats
from loopwright.testing import Call, Say, call
from tests.support.missions import FIX, mission
from tests.support.repos import FIXED, job, write
from tests.support.scripts import WIRE_FORMATS, approves, plans, requests, steps, writes

TRACEBACK = "".join(f'  File "deep/module{depth}.py", line {depth}, in call\n' for depth in range(40))
FAILURES = "".join(f"FAIL: test_{number}\n{TRACEBACK}KeyError: {number}\n" for number in range(50))


def test_a_repeated_traceback_is_sent_once_and_the_rest_can_be_paged(stack, scripted, repo):
    def pages(seen):
        return call("read_file", path=re.search(r"`(output:\w+)`", seen.messages[0])[1], start=49 * 42 + 1)

    write(repo, {"failures.txt": FAILURES})
    fails = "grep -q '[*] 2' calc.py || { cat failures.txt; exit %d; }"
    criteria = [{"id": f"suite{code}", "text": "It passes", "check": fails % code} for code in (1, 2, 3)]
    criteria += [
        criteria[0] | {"id": "twin"},
        {"id": "quoted", "text": "`ls -d .` passes", "check": "ls -d ."},
    ]
    scripted.maker = steps(
        pages,
        call("run", command=fails % 1),
        call("run", command="head -n 200 failures.txt"),
        writes({"calc.py": FIXED, "test_new.py": ""}),
    )
    stack.begin("Loop", job(repo) | {"criteria": criteria}).accepted()

    last = requests(stack.provider, "maker")[-1]
    opening, (paged, failed, printed) = last.messages[0], last.results
    assert opening.count("module39.py") == opening.count("KeyError: 49") == 1 and len(opening) < 9_000
    assert paged.startswith(f"FAIL: test_49\n{TRACEBACK}KeyError: 49")
    assert failed.count("module7.py") == 1 and failed.endswith("`.]\n[Exit code 1.]")
    assert printed.startswith(FAILURES[:8_000]), "a command that succeeds may print a file to edit"
    verifying = requests(stack.provider, "verifier")[0]
    assert opening.count(fails % 1) == opening.count("ls -d .") == verifying.text.count(fails % 1) == 1
    assert "`suite1`, `twin` passed" in verifying.text
    assert "protected files" not in verifying.text, "these checks have no tests"
    assert {"read_conventions", "list_files"}.isdisjoint({*last.tools, *verifying.tools})
    assert verifying.tools["submit"]["properties"].keys() == {"verdicts", "advice"}, "a loop has no review"


@pytest.mark.parametrize("text", ["", "a\n" * 20, TRACEBACK, "".join(f"test_{n} ok\n" for n in range(500))])
def test_output_without_a_long_repeat_stays_exact(text):
    assert Repeats().fold(text) == text


def test_folding_keeps_every_line_that_is_new():
    text = FAILURES + "Retrying in a moment\n" * 10_000 + "Gave up"
    folded = Repeats().fold(text)
    assert set(text.split("\n")) <= set(folded.split("\n"))
    assert folded.endswith("moment\n[… 9,999 lines as above, from “Retrying in a moment” …]\nGave up")


def test_a_schema_keeps_what_guides_a_model_and_validation_keeps_the_rest():
    assert ReadFile.spec().parameters["properties"]["lines"] == {"default": 2_000, "type": "integer"}
    plan = SubmitPlan.spec("facts").parameters
    criterion = plan["properties"]["tasks"]["items"]["properties"]["criteria"]["items"]
    assert "$defs" not in plan and "facts" not in plan["properties"]
    assert criterion["required"] == ["id", "text"]
    assert criterion["properties"]["check"].keys() == {"description", "type"}
    report = SubmitSynthesis.spec().parameters
    assert report["properties"]["answer"]["items"] == {"$ref": "#/$defs/Statement"}
    assert report["$defs"].keys() == {"Statement"}, "which is used three times"
    with pytest.raises(ValueError, match="greater than or equal to 1"):
        ReadFile(path="a", start=0)


@pytest.mark.parametrize("model", WIRE_FORMATS[:2])
def test_the_final_review_reads_the_diff_from_the_cache_but_not_the_verifiers_turns(
    stack, scripted, repo, model
):
    scripted.commander = plans([FIX])
    scripted.maker = writes({"calc.py": FIXED, "z.txt": f"{repo}\n" + "filler\n" * 5_000})
    scripted.verifier = steps(Say("A private thought.", [Call("grep", {"pattern": "double"})]), approves)
    models = dict.fromkeys(("commander", "researcher", "maker", "verifier"), model)
    stack.begin("Mission", mission(repo, models=models, unattended=True)).accepted()

    (review,), usage = requests(stack.provider, "reviewer"), stack.provider.bills[-1].usage
    assert usage.cache_read > 10_000 and usage.cache_write < 1_500
    assert "You are the verifier." in requests(stack.provider, "verifier")[0].text
    assert "You are the verifier." not in review.text
    assert "That is the whole diff." in review.messages[0] and "A private thought." not in review.text
