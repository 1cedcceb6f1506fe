"""The demo's scripted models. The maker's first try passes the tests, but not the verifier."""

import re

from loopwright.testing import Say, Seen, call

GOAL = "slugify() must handle accented letters, and the README should say so"
CHECK = "python3 -m unittest -q"
TRIAL = "python3 -c \"from slug import slugify; print('Señor Müller ->', slugify('Señor Müller'))\""
REPRODUCTION = f"{TRIAL} | awk '{{ print }} !/senor-muller$/ {{ exit 1 }}'"
OLD_LINE = '    return re.sub(r"[^a-z0-9]+", "-", title.lower()).strip("-")'
HASTY = '    title = title.translate(str.maketrans("èéû", "eeu"))\n'
THOROUGH = (
    '    letters = unicodedata.normalize("NFKD", title)\n'
    '    title = "".join(each for each in letters if not unicodedata.combining(each))\n'
)
EXAMPLE = 'Accents are dropped: `slugify("Crème Brûlée")` gives `creme-brulee`.'
RESEARCH = {
    "May slugs hold letters outside ASCII?": ("No: slugs must be ASCII.", "stored in an ASCII-only column"),
    "May the fix use a transliteration library?": (
        "No: it has no dependencies.",
        "the project has no dependencies",
    ),
}
TESTS = {"id": "tests", "text": "The test suite passes", "check": CHECK}
TASKS = [
    {
        "id": "accents",
        "goal": "Make slugify() turn every accented Latin letter into its plain form.",
        "tier": "deep",
        "writes": ["slug.py", "test_slug.py"],
        "criteria": [TESTS],
    },
    {
        "id": "readme",
        "goal": "Describe in the README how accents are handled.",
        "tier": "routine",
        "depends_on": ["accents"],
        "writes": ["README.md"],
    },
]


def script(seen: Seen) -> Say:
    result = seen.tools["submit"]["properties"]
    if "tasks" in result:
        return _commander(seen)
    if "judgements" in result:
        judged = re.findall(r"## Finding (\S+)", seen.messages[0])
        return call("submit", judgements=[{"finding": each, "supported": True} for each in judged])
    if "contradictions" in result:
        answer = {"text": "Slugs must be ASCII, and no library may be added.", "findings": ["1.1", "2.1"]}
        return call("submit", answer=[answer]) if seen.turn else call("recheck", finding="1.1")
    if "criteria" in result:
        return call("submit", criteria={"accents": [TESTS]})
    if "findings" in result:
        return _researcher(seen)
    return _verifier(seen) if "verdicts" in result else _maker(seen)


def _commander(seen: Seen) -> Say:
    if not seen.turn:
        return call("read_file", path="slug.py")
    summary = "Fold accents before slugify() drops what is not ASCII, then document it."
    if "Submit plan v0" in seen.messages[-1]:
        return call("submit", summary=summary, tasks=TASKS, questions=list(RESEARCH))
    return call(
        "submit",
        summary=summary,
        tasks=TASKS,
        revisions=["Research rules out Unicode slugs and new dependencies, so the fix uses unicodedata."],
        risks=["Letters with no plain form, such as ß, are still dropped."],
    )


def _researcher(seen: Seen) -> Say:
    if not seen.turn:
        return call("read_file", path="README.md")
    answer, quote = next(found for question, found in RESEARCH.items() if question in seen.messages[0])
    return call("submit", answer=answer, findings=[{"claim": answer, "url": "README.md", "quote": quote}])


def _maker(seen: Seen) -> Say:
    if "was not accepted" in seen.messages[-1] and "`goal` failed" in seen.messages[-1]:
        steps = [
            call("edit_file", path="slug.py", old=HASTY, new=THOROUGH),
            call("edit_file", path="slug.py", old="import re\n", new="import re\nimport unicodedata\n"),
            call("run", command=f"{CHECK} && {TRIAL}"),
            call("submit", summary="Replaced the table of three letters with Unicode decomposition."),
        ]
    elif "Rejecting at the deliver gate" in seen.messages[-1]:
        steps = [call("submit", summary="A scripted model cannot act on a note, so nothing changed.")]
    elif "This one is `readme`" in seen.messages[0]:
        steps = [
            call("edit_file", path="README.md", old="`hello-world`.", new=f"`hello-world`.\n{EXAMPLE}"),
            call("submit", summary="Added an example with accents."),
        ]
    else:
        steps = [
            call("edit_file", path="slug.py", old=OLD_LINE, new=HASTY + OLD_LINE),
            call("run", command=CHECK),
            call("submit", summary="Accented letters are handled, and the tests pass."),
        ]
    return steps[seen.turn_since_message]


def _verifier(seen: Seen) -> Say:
    if not seen.turn:
        return call("run", command=TRIAL)
    trial = seen.results[0].splitlines()[0]
    accents = {"criterion": "goal", "part": "Accented letters", "evidence": trial}
    verdicts: list[dict[str, object]]
    if trial.endswith("senor-muller"):
        verdicts = [{**accents, "passed": True, "reason": "Accents outside the tests are folded too."}]
    else:
        reason = f"Only the tested letters work: {trial}"
        verdicts = [{**accents, "passed": False, "reason": reason, "command": REPRODUCTION}]
    if EXAMPLE in seen.messages[0]:
        readme = {"criterion": "goal", "part": "The README", "evidence": EXAMPLE}
        verdicts.append({**readme, "passed": True, "reason": "It gives an example."})
    if "- `tests`:" in seen.messages[0]:
        verdicts.append({"criterion": "tests", "passed": True, "reason": "Both pass."})
    is_final = "# Your final review" in seen.messages[0]
    return call("submit", verdicts=verdicts, **{"read_first": ["slug.py"]} if is_final else {})
