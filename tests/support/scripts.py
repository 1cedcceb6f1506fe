"""Building blocks for what the scripted models say."""

import re
import threading
from dataclasses import dataclass
from typing import Any

from loopwright.testing import Call, Say, call

WIRE_FORMATS = ["anthropic:claude-sonnet-5-6@high", "openai:gpt-6.1-terra@high", "local:gpt-6-luna"]

RESULT_FIELDS = {
    "tasks": "commander",
    "criteria": "sharpener",
    "until": "outliner",
    "findings": "researcher",
    "judgements": "auditor",
    "contradictions": "editor",
    "reason": "reassigner",
    "verdicts": "verifier",
    "status": "maker",
    "advice": "advisor",
    "items": "sorter",
    "highlights": "highlighter",
    "lessons": "reflector",
}
DONE = call("submit", summary="All done, and every test passes.")


def role(seen):
    result = seen.tools["submit"]
    # In the first release, which the upgrade tests run, the review has a schema of its own.
    if "read_first" in result.get("required", ()) or "\n# Your final review\n" in seen.messages[0]:
        return "reviewer"
    return next(name for field, name in RESULT_FIELDS.items() if field in result["properties"])


def requests(provider, who):
    return [seen for seen in provider.requests if role(seen) == who]


def steps(*replies):
    """One reply for each turn of a conversation, so that a repeated request gets the same reply."""

    def script(seen):
        reply = replies[min(seen.turn, len(replies) - 1)]
        return reply(seen) if callable(reply) else reply

    return script


def in_turn(*scripts):
    """One script for each request, whatever it is; the last one stays."""
    waiting = list(scripts)

    def script(seen):
        reply = waiting.pop(0) if len(waiting) > 1 else waiting[0]
        return reply(seen) if callable(reply) else reply

    return script


def writes(files, *commands, summary="All done, and every test passes."):
    """A whole round in one reply."""
    calls = [Call("write_file", {"path": path, "content": content}) for path, content in files.items()]
    calls += [Call("run", {"command": command}) for command in commands]
    return Say(calls=[*calls, Call("submit", {"summary": summary})])


def criteria_in(seen):
    return re.findall(r"^- `([^`]+)`: ", seen.messages[0], re.MULTILINE)


def verdict(seen, criterion, passed=True, reason="It holds.", **more):
    header = re.search(r"^diff --git .*", seen.messages[0], re.MULTILINE)
    evidence = header[0] if header else "No file was changed."
    # The first release, which the upgrade tests run, knows no parts.
    part = {"part": "All of it"} if criterion == "goal" and passed and "`part`" in seen.text else {}
    return {"criterion": criterion, "passed": passed, "reason": reason, "evidence": evidence} | part | more


def judges(seen, **goal):
    """Passes every criterion. If it must run something, that is the cheapest thing that counts."""
    must_run = "This work changes code" in seen.text and goal.get("passed", True)
    goal = ({"evidence": "123456"} if must_run else {}) | goal
    verdicts = [verdict(seen, each, **(goal if each == "goal" else {})) for each in criteria_in(seen)]
    trial = [Call("run", {"command": "expr 123450 + 6"})] if must_run else []
    return Say(calls=[*trial, Call("submit", {"verdicts": verdicts})])


def approves(seen):
    return judges(seen)


def finds(*faults):
    """Each fault is a reason, or the fields of its verdict."""

    def script(seen):
        others = [verdict(seen, criterion) for criterion in criteria_in(seen) if criterion != "goal"]
        fields = [each if isinstance(each, dict) else {"reason": each} for each in faults]
        return call("submit", verdicts=[*others, *(verdict(seen, "goal", False, **each) for each in fields)])

    return script


def submitting(judging, **more):
    """The same verdicts, with more arguments to `submit`."""

    def script(seen):
        *trials, submit = judging(seen).calls
        return Say(calls=[*trials, Call("submit", submit.arguments | more)])

    return script


def finally_(judging):
    return submitting(judging, read_first=["calc.py"])


def keeps_the_maker(seen):
    return call("submit", maker=re.search(r"Its maker is `(\w+)`", seen.messages[0])[1], reason="A slip.")


def plans(tasks, questions=(), web_questions=(), **more):
    def script(seen):
        is_first = "Submit plan v0" in seen.messages[-1]
        summary = f"Plan number {len(seen.messages)}."
        asked = {"questions": list(questions), "web_questions": list(web_questions)} if is_first else {}
        return call("submit", summary=summary, tasks=tasks, **asked, **more)

    return script


def reports(*findings, **more):
    cited = [dict(zip(("claim", "url", "quote"), finding, strict=True)) for finding in findings]
    return call("submit", answer="See the findings.", findings=cited, **more)


def supports_all_but(*doubted):
    def script(seen):
        names = re.findall(r"^## Finding (\S+)", seen.messages[0], re.MULTILINE)
        return call(
            "submit", judgements=[{"finding": each, "supported": each not in doubted} for each in names]
        )

    return script


def facts_in(seen):
    return dict(re.findall(r"^\[(\d+\.\d+)\] (.*)", seen.messages[0], re.MULTILINE))


def writes_up(**report):
    def script(seen):
        name, claim = next(iter(facts_in(seen).items()))
        if not seen.turn:
            return call("recheck", finding=name)
        return call("submit", **{"answer": [{"text": claim, "findings": [name]}]} | report)

    return script


SIGNS_OFF = finally_(approves)
LEAVES_THEM, SUPPORTS_ALL, WRITES_UP = call("submit", criteria={}), supports_all_but(), writes_up()


@dataclass
class ScriptedRoles:
    maker: Any = None
    verifier: Any = approves
    commander: Any = None
    sharpener: Any = LEAVES_THEM
    outliner: Any = None
    researcher: Any = None
    auditor: Any = SUPPORTS_ALL
    reviewer: Any = SIGNS_OFF
    reassigner: Any = keeps_the_maker
    advisor: Any = None
    sorter: Any = None
    highlighter: Any = None
    reflector: Any = None
    editor: Any = WRITES_UP

    def __call__(self, seen):
        script = getattr(self, role(seen))
        return script(seen) if callable(script) else script


class Hold:
    """Keeps one request unanswered until the test lets it go."""

    def __init__(self, reply):
        self.reply, self.reached, self.released = reply, threading.Event(), threading.Event()

    def __call__(self, seen):
        if not self.reached.is_set():
            self.reached.set()
            self.released.wait(120)
        return self.reply(seen) if callable(self.reply) else self.reply

    def wait(self):
        assert self.reached.wait(60), "the request never came"

    def release(self):
        self.released.set()
