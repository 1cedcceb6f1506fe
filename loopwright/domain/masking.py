"""Secrets become placeholders before a model, the journal, history or a log can see them."""

import re
from collections.abc import Iterable, Mapping

from loopwright.domain.text import digest

PLACEHOLDER = re.compile(r"\[\[secret:[0-9a-f]{8}\]\]")

_SECRET_NAME = re.compile(r"key|token|secret|passw|pwd|credential|cookie", re.IGNORECASE)

# Each shape is tried only on text that holds one of its cues, which keeps masking off the profile.
# The one group of a shape is the secret.
_SHAPES: list[tuple[tuple[str, ...], re.Pattern[str]]] = [
    (cues, re.compile(shape, re.MULTILINE))
    for cues, shape in [
        (
            (
                "sk-",
                "_live_",
                "ghp_",
                "gho_",
                "ghs_",
                "ghu_",
                "_pat_",
                "glpat-",
                "xox",
                "npm_",
                "pypi-",
                "hf_",
            ),
            r"\b((?:sk-|[sr]k_live_|gh[posu]_|github_pat_|glpat-|xox[abpr]-|npm_|pypi-|hf_)(?=[\w-]{0,60}\d)[\w-]{20,})",
        ),
        (("akia", "asia", "aiza"), r"\b(A[KS]IA[0-9A-Z]{16}|AIza[\w-]{35})\b"),
        (("eyj",), r"(?<![\w-])(eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,})"),
        (("://",), r"://[^\s:/@]{0,200}:([^\s/@{$%<][^\s/@]{2,200})@"),
        (("cookie:",), r"(?i:\b(?:set-)?cookie): {0,3}([\w.-]{1,100}=[^\s'\"][^\r\n'\"]{5,})"),
        (("bearer ", "basic "), r"(?i:authorization)\W{1,5}(?:Bearer|Basic) ([\w.~+/=-]{12,})"),
        (
            ("passw", "secret", "key", "token"),
            r"(?i:passw(?:or)?d|secret|(?:api|secret|access|private|account)[_-]?key|[_-]token)"
            r"['\"]? {0,3}[:=] {0,3}"
            r"['\"]?(?=[^\s'\"]{0,200}\d)(?=[^\s'\"]{0,200}[A-Za-z])([\w+/=!@#%^&*~-]{8,200})(?![\w.(\[])",
        ),
    ]
]
_PRIVATE_KEY = re.compile(r"(?<=PRIVATE KEY-----)(?:[A-Za-z0-9+/=\s:,\\+]|-(?!--))+")
_KEY_MATERIAL = re.compile(r"[A-Za-z0-9+/=]{16,}")
# A search or a page of output can show a key's lines without its header.
_LINE_OF_A_KEY = re.compile(
    r"(?:^|(?<=:))(?=\S{0,63}[a-z])(?=\S{0,63}[A-Z])([A-Za-z0-9+/]{64}(?:[A-Za-z0-9+/]{6})?)\r?$",
    re.MULTILINE,
)


def worth_masking(variables: Mapping[str, str]) -> list[str]:
    """Short values such as `true` would garble every text, unless their name says that they are secret."""
    return [
        value for name, value in variables.items() if len(value) >= (4 if _SECRET_NAME.search(name) else 8)
    ]


def named_as_secrets(variables: Mapping[str, str]) -> list[str]:
    return [value for name, value in variables.items() if len(value) >= 12 and _SECRET_NAME.search(name)]


class Masker:
    def __init__(self, known: Iterable[str], salt: str) -> None:
        self._known = frozenset(known)
        self._salt = salt  # without it, a weak password could be guessed from its placeholder

    def mask(self, text: str) -> str:
        secrets = sorted(self._find(text), key=len, reverse=True)
        if not secrets:
            return text
        return re.sub("|".join(map(re.escape, secrets)), lambda found: self._placeholder(found[0]), text)

    def unmask(self, text: str, original: str) -> str:
        """Put back the secrets that `original` held, so that editing a file cannot corrupt them."""
        secrets = {self._placeholder(secret): secret for secret in self._find(original)}

        def restore(found: re.Match[str]) -> str:
            if found[0] not in secrets and found[0] not in original:
                raise ValueError(f"{found[0]} stands for a secret that this file does not hold")
            return secrets.get(found[0], found[0])

        return PLACEHOLDER.sub(restore, text)

    def _placeholder(self, secret: str) -> str:
        return f"[[secret:{digest(self._salt, secret)[:8]}]]"

    def _find(self, text: str) -> set[str]:
        lowered, unmasked = text.lower(), PLACEHOLDER.sub(" ", text)
        found = {secret for secret in self._known if secret in unmasked}
        for cues, shape in _SHAPES:
            if any(cue in lowered for cue in cues):
                found.update(shape.findall(unmasked))
        if "private key-----" in lowered:
            found.update(_KEY_MATERIAL.findall(" ".join(_PRIVATE_KEY.findall(unmasked))))
        return found.union(_LINE_OF_A_KEY.findall(unmasked))
