"""Lines by which code under test rewires its test framework or speaks for it. They are protected, like tests.

Importing a framework is not enough, since plugins and test helpers do that. Disguised lines get past this.
"""

import re
from collections import Counter
from pathlib import PurePosixPath

_SET = r"\s*=(?!=)"
_EVERYWHERE = r"LOOPWRIGHT_(?:KIT|RECORDS|LIBTEST)"
_BY_LANGUAGE = {
    ".py": (
        rf"^\s*(?:unittest|_?pytest|Test(?:Case|Result|Loader|Suite|Report))(?:\.\w+)+{_SET}",
        r"setattr\(\s*(?:unittest|_?pytest|TestCase)\b",
        rf"sys\.modules\[.(?:unittest|_?pytest|tests?[_.])[^\]]*\](?:\.\w+)+{_SET}",
    ),
    ".js .cjs .mjs .jsx .ts .cts .mts .tsx": (
        rf"\b(?:global|globalThis|window)\.(?:expect|it|test|describe){_SET}",
        rf"^\s*(?:expect|it){_SET}",
        rf"(?:\bassert|require\(.(?:node:)?assert(?:/strict)?.\))(?:\.strict)?\.(?:ok|throws|\w*[eE]qual){_SET}",
        rf"\b(?:Assertion|Runnable)\.prototype\.(?:assert|run){_SET}",
        r"\bexpect\.extend\(",
    ),
    ".go": (r"\"-?test\.(?:run|skip|list|mutexprofile)\b", r"Print.*--- PASS"),
    ".rs": (r"macro_rules!\s*(?:assert|assert_eq|assert_ne|panic)\b", r"\bas\s+assert(?:_eq|_ne)?\b"),
    ".h .hh .hpp": (r"#\s*(?:define|undef)\s+(?:NDEBUG|assert|main|(?:EXPECT|ASSERT)_(?:EQ|TRUE))\b",),
}
_PATTERNS = {
    suffix: re.compile("|".join((*patterns, _EVERYWHERE)))
    for suffixes, patterns in _BY_LANGUAGE.items()
    for suffix in suffixes.split()
}
SUFFIXES = tuple(_PATTERNS)
# How code asks whether it is under test, and the same question put so that the answer is no.
_DETECTORS = {
    r"(?<=['\"])PYTEST_(?:CURRENT_TEST|VERSION)(?=['\"])": r"NO_\g<0>",
    r"(?<=['\"])(?:_?pytest|unittest)(?=['\"] (?:not )?in sys\.modules)": r"no_\g<0>",
    r"(?<=process\.env\.)(?:JEST_WORKER_ID|NODE_TEST_CONTEXT|VITEST(?:_WORKER_ID)?)\b": r"NO_\g<0>",
    r"(?<=flag\.Lookup\(\")test\.\w+": r"no.\g<0>",
    r"\btesting\.Testing\(\)": r"(false && \g<0>)",
    r"\bcfg!\(test\)": "false",
}


def without_tampering(path: str, text: str, allowed: str = "") -> str:
    """`text` with such lines blanked, and blind to being tested, but for what `allowed` has too."""
    for detector, blind in _DETECTORS.items():
        if re.search(detector, text) and not re.search(detector, allowed):
            text = re.sub(detector, blind, text)
    pattern, spare = _PATTERNS[PurePosixPath(path).suffix], Counter(map(str.strip, allowed.split("\n")))
    lines = text.split("\n")
    for number, line in enumerate(lines):
        if spare[bare := line.strip()]:
            spare[bare] -= 1
        elif pattern.search(line):
            lines[number] = ""
    return "\n".join(lines)
