"""Secrets become placeholders before a model, the journal, history or a log can see them."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from string import ascii_letters, digits
from urllib.parse import unquote

from loopwright.domain.text import digest

PLACEHOLDER = re.compile(r"\[\[secret:[0-9a-f]{8}\]\]")
NOTICE_URLS = "LOOPWRIGHT_NOTICES__URLS"

_SECRET_NAME = re.compile(r"key|token|secret|passw|pwd|credential|cookie", re.IGNORECASE)
_SHELLS_FOLDERS = ("PWD", "OLDPWD")
_PLAIN_SETTING = re.compile(r"(?:\w*_|PG)?(?:HOST|ENV|MODULE|NAME|USER|DATABASE|DB|LEVEL)=[A-Za-z_.-]+")
_LOGIN = re.compile(r"(\w{1,20})[+\w]{0,20}://([^\s:/@]{0,200}):([^\s/@]{4,200})@")
_ASSIGNED = (
    r"(?i:passw(?:or)?d|secret|(?:api|secret|access|private|account)[_-]?key|[_-]token)['\"]? {0,3}[:=] {0,3}"
)
_MIXED = r"(?=[^\s'\"]{0,200}\d)(?=[^\s'\"]{0,200}[A-Za-z])"
# A secret that is recognised in one place is masked in all. Each costs a pass over the text.
MOST_FOLLOWED = 100

Span = tuple[int, int]

# Each shape is tried only on a line that holds one of its cues, which keeps masking off the profile.
# The one group of a shape is the secret.
_SHAPES = {
    "sk- _live_ ghp_ gho_ ghs_ ghu_ _pat_ glpat- xox npm_ pypi- hf_": [
        r"\b((?:sk-|[sr]k_live_|gh[posu]_|github_pat_|glpat-|xox[abpr]-|npm_|pypi-|hf_)(?=[\w-]{0,60}\d)[\w-]{20,})"
    ],
    "akia asia aiza": [r"\b(A[KS]IA[0-9A-Z]{16}|AIza[\w-]{35})\b"],
    "eyj": [r"(?<![\w-])(eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,})"],
    "://": [r"://[^\s:/@]{0,200}:([^\s/@{$%<][^\s/@]{2,200})@"],
    "cookie:": [r"(?i:\b(?:set-)?cookie): {0,3}([\w.-]{1,100}=[^\s'\"][^\r\n'\"]{5,})"],
    "bearer basic": [r"(?i:authorization)\W{1,5}(?:Bearer|Basic) ([\w.~+/=-]{12,})"],
    "passw secret key _token -token": [
        rf"{_ASSIGNED}['\"]?{_MIXED}([\w+/=!@#%^&*~-]{{8,200}})(?![\w.(\[])",
        rf"{_ASSIGNED}['\"]{_MIXED}([^\s'\"{{]{{8,200}})['\"]",
    ],
}
_CUED = [(cues.split(), list(map(re.compile, shapes))) for cues, shapes in _SHAPES.items()]
_PRIVATE_KEY = re.compile(
    r"BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----((?:[A-Za-z0-9+/=\s:,\\'\"]|-(?!--))++)"
)
_KEY_MATERIAL = re.compile(r"[A-Za-z0-9+/=]{16,}")
_BASE64_AS_A = bytes.maketrans(f"{ascii_letters}{digits}+/".encode(), b"A" * 64)
# A search, a diff or a page of output can show a key's lines without its header.
_LINE_OF_A_KEY = re.compile(
    r"(?:^|(?<=:))[-+]?[ \t]{0,40}+(?=\S{0,63}[a-z])(?=\S{0,63}[A-Z])"
    r"([A-Za-z0-9+/]{64}(?:[A-Za-z0-9+/]{6})?)\r?$",
    re.MULTILINE,
)


def worth_masking(variables: Mapping[str, str]) -> list[str]:
    """Values such as `true` or `localhost` would garble every text, unless their name calls them secret."""

    def is_worth_it(name: str, value: str) -> bool:
        if _SECRET_NAME.search(name):
            return len(value) >= 4
        return len(value) >= 8 and not _PLAIN_SETTING.fullmatch(f"{name}={value}")

    return [value for name, value in variables.items() if is_worth_it(name, value)]


def named_as_secrets(variables: Mapping[str, str]) -> list[str]:
    names = [name for name in variables if _SECRET_NAME.search(name) and name not in _SHELLS_FOLDERS]
    named = [variables[name] for name in names if len(variables[name]) >= 12]
    urls = [url for url in variables.get(NOTICE_URLS, "").split() if len(url) >= 12]
    return [*named, *urls, *(token for url in urls for token in re.findall(r"[\w-]{20,}", url))]


class Masker:
    def __init__(self, known: Iterable[str], salt: str) -> None:
        self._known = {part for secret in known if secret for part in (secret, *_passwords_in(secret))}
        self._salt = salt  # without it, a weak password could be guessed from its placeholder

    def mask(self, text: str) -> str:
        pieces, position = [], 0
        for start, end in self._spans(text):
            pieces += [text[position:start], self._placeholder(text[start:end])]
            position = end
        return "".join(pieces) + text[position:]

    def unmask(self, text: str, original: str) -> str:
        """Put back the secrets that `original` held, so that editing a file cannot corrupt them."""
        held = (original[start:end] for start, end in self._spans(original))
        secrets = {self._placeholder(secret): secret for secret in held}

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
        spans = list(_recognised(text))
        followed = islice(dict.fromkeys(text[start:end] for start, end in spans), MOST_FOLLOWED)
        for secret in self._known.union(followed):
            if secret in text:
                spans += (found.span() for found in re.finditer(re.escape(secret), text))
        merged: list[Span] = []
        for start, end in sorted(spans):
            if merged and start < merged[-1][1]:
                merged[-1] = merged[-1][0], max(end, merged[-1][1])
            else:
                merged.append((start, end))
        return merged


def _recognised(text: str) -> Iterator[Span]:
    plain = text.encode("ascii", "replace")  # one byte for each character, so that positions agree
    lowered = plain.lower().decode()
    for cues, shapes in _CUED:
        for start, end in _lines_holding(cues, lowered):
            yield from (found.span(1) for shape in shapes for found in shape.finditer(text, start, end))
    for key in _PRIVATE_KEY.finditer(text):
        yield from (found.span() for found in _KEY_MATERIAL.finditer(text, *key.span(1)))
    if b"A" * 64 in plain.translate(_BASE64_AS_A):
        yield from (found.span(1) for found in _LINE_OF_A_KEY.finditer(text))


def _lines_holding(cues: Iterable[str], text: str) -> list[Span]:
    """Each begins a little early, since a header's name may stand on the line before its value."""
    lines = set()
    for cue in cues:
        end = 0
        while (found := text.find(cue, end)) >= 0:
            end = text.find("\n", found) + 1 or len(text)
            lines.add((max(text.rfind("\n", 0, found) - 20, 0), end))
    return sorted(lines)


def _passwords_in(secret: str) -> Iterator[str]:
    """Drivers take a connection string apart, and print the parts. `postgres:postgres` hides nothing."""
    for scheme, user, password in _LOGIN.findall(secret):
        if password not in (scheme, user):
            yield from (password, unquote(password))
