"""Secrets become placeholders before a model, the journal, a document or a log can see them."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from urllib.parse import quote, unquote

from loopwright.domain.secrets.patterns import Span, in_context, lines_of_keys, private_keys
from loopwright.domain.secrets.values import Setting, is_plain, is_secret_name, passwords_in
from loopwright.domain.text.strings import digest

PLACEHOLDER = re.compile(r"\[\[secret:[0-9a-f]{8}\]\]")
NOTICE_URLS = "LOOPWRIGHT_NOTICES__URLS"

# A secret that is recognised in one place is masked in all. Each costs a pass over the text.
MOST_FOLLOWED = 100
TELLING = 8  # characters; fewer may stand in a text by chance
LONGEST_CUT = 300
_ELLIPSIS = re.compile(r"…|\.\.\.|\n\[…")
_SHELLS_FOLDERS = ("PWD", "OLDPWD")


def named_as_secrets(variables: Mapping[str, str]) -> list[str]:
    names = [name for name in variables if is_secret_name(name) and name not in _SHELLS_FOLDERS]
    named = [variables[name] for name in names if len(variables[name]) >= 12]
    urls = [url for url in variables.get(NOTICE_URLS, "").split() if len(url) >= 12]
    return [*named, *urls, *(token for url in urls for token in re.findall(r"[\w-]{20,}", url))]


def is_telling(secret: str) -> bool:
    """Whether the value is long and odd enough that any occurrence of it must be the secret."""
    return len(secret) >= TELLING and not is_plain(secret)


class Masker:
    def __init__(
        self,
        known: Iterable[str],
        salt: str,
        beside_name: Iterable[Setting] = (),
        find_tokens: Callable[[str], Iterable[Span]] = lambda _: (),
        ordinary: Iterable[str] = (),
    ) -> None:
        self._known = {form for secret in known for form in _forms(secret)}.difference(ordinary, [""])
        self._beside_name = set(beside_name)
        self._find_tokens = find_tokens  # passed in: it reads rules from disk, as workflows may not
        self._salt = salt  # without it, a weak password could be guessed from its placeholder
        self._last_clean = ""  # a file is masked whole, and at once again as a tool's result

    def mask(self, text: str) -> str:
        if text == self._last_clean:
            return text
        pieces, position = [], 0
        for start, end in self._spans(text):
            pieces += [text[position:start], self._placeholder(text[start:end])]
            position = end
        if not pieces:
            self._last_clean = text.removesuffix("\n")
        return "".join(pieces) + text[position:]

    def secrets_in(self, text: str) -> list[str]:
        return list(dict.fromkeys(text[start:end] for start, end in self._spans(text)))

    def unmask(self, text: str, original: str) -> str:
        """Put back the secrets that `original` held, so that editing a file cannot corrupt them."""
        secrets = {self._placeholder(secret): secret for secret in self.secrets_in(original)}

        def restore(found: re.Match[str]) -> str:
            if found[0] not in secrets and found[0] not in original:
                raise ValueError(f"{found[0]} stands for a secret that this file does not hold")
            return secrets.get(found[0], found[0])

        return PLACEHOLDER.sub(restore, text)

    def _placeholder(self, secret: str) -> str:
        return f"[[secret:{digest(self._salt, secret)[:8]}]]"

    def _spans(self, text: str) -> list[Span]:
        """Where the secrets are, in order. Those that overlap count as one."""
        text = PLACEHOLDER.sub(lambda found: " " * len(found[0]), text)
        spans = [*in_context(text), *private_keys(text), *lines_of_keys(text), *self._find_tokens(text)]
        recognised = dict.fromkeys(text[start:end] for start, end in spans)
        for secret in self._known.union(islice(filter(is_telling, recognised), MOST_FOLLOWED)):
            if secret[:TELLING] in text:
                spans += _occurrences(secret, text)
        for name, value in self._beside_name:
            if name in text and value in text:
                setting = rf"{re.escape(name)}['\"]?[ \t]*[:= ][ \t]*['\"]?({re.escape(value)})(?![\w(.\[])"
                spans += (found.span(1) for found in re.finditer(setting, text))
        merged: list[Span] = []
        for start, end in sorted(spans):
            if merged and start < merged[-1][1]:
                merged[-1] = merged[-1][0], max(end, merged[-1][1])
            else:
                merged.append((start, end))
        return merged


def _forms(secret: str) -> Iterator[str]:
    """As programs print it: escaped, in a URL, or a line at a time."""
    lines = [line.strip() for line in secret.splitlines()]
    parts = [line for line in lines if len(line) >= TELLING and "-----" not in line] if lines[1:] else []
    passwords = passwords_in(secret)
    for part in (*(parts or [secret]), *passwords, *map(unquote, passwords)):
        yield from (part, json.dumps(part)[1:-1], repr(part)[1:-1], quote(part, safe="", errors="replace"))


def _occurrences(secret: str, text: str) -> Iterator[Span]:
    """A plain word counts only as a whole word. Any other secret counts even if it was cut short."""
    if is_plain(secret):
        word = rf"{re.escape(secret)}(?<![A-Za-z0-9]{re.escape(secret)})(?![A-Za-z0-9])"
        yield from (found.span() for found in re.finditer(word, text))
        return
    # Many secrets begin alike, as with `https://`, so a third of one must be there.
    beginning, start = secret[: max(TELLING, min(len(secret) // 3, 16))], -1
    while (start := text.find(beginning, start + 1)) >= 0:
        if text.startswith(secret, start):
            yield start, start + len(secret)
            start += len(secret) - 1
            continue
        cut = _ELLIPSIS.search(text, start + len(beginning), start + min(len(secret), LONGEST_CUT) + 3)
        if cut and secret.startswith(text[start : cut.start()]):
            yield start, cut.start()
