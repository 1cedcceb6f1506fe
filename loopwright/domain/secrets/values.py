"""Which values are worth masking, and where. Masking `true` or `localhost` would garble every text."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Self

Setting = tuple[str, str]  # a name and its value

_SECRET_NAME = re.compile(
    r"(?i:key|token|secret|passw|passphrase|pwd|credential|cookie)"
    r"|(?:(?<![A-Za-z])(?i:pass|pw|pin|auth|salt)|(?<=[a-z])(?:Pass|Pin|Auth|Salt)|(?<=[A-Z])PASS)$"
)
_ABOUT_A_SETTING = re.compile(
    r"(?:host|env|module|name|user|database|db|level|dir|path|file|folder|driver|connection|backend|engine"
    r"|mode|type|kind|format|locale|lang|language|zone|tz|region|store|channel|provider|prefix|header"
    r"|algorithm|model|client|mailer|version|title|queue|schema|port|size|timeout|ttl|limit|length|seconds|ms)$",
    re.IGNORECASE,
)
_STAND_INS = (
    "my|your|the|a|an|some|new|old|test|example|sample|dummy|fake|invalid|wrong|not|change|me|here|goes|to"
    "|db|api|access|auth|refresh|client|private|user|name|pass|passwd|password|passphrase|pw|pwd|secret|token|key|id"
    "|foo|bar|baz|x"
)
_COMMONPLACE = re.compile(
    rf"""
      true|false|yes|no|on|off|none|null|nil|undefined|enabled|disabled|auto|default|required|optional
    | dev|development|prod|production|testing|staging|local|debug|info|warn|warning|error|verbose
    | admin|root|guest|postgres|postgresql|mysql|redis|sqlite|read|write|inherit|include|omit|same-origin
    | str|string|text|int|integer|number|bool|boolean|object|utf-?8|redacted|hidden|placeholder|todo
    | (?:(?:{_STAND_INS})[-_. ]?){{1,8}}                        # your-password-here
    | (?:\w+://)?(?:localhost|127\.0\.0\.1|0\.0\.0\.0)(?::\d+)?(?:/[a-z/_-]{{0,30}}\d?)?
    | (?:workspace:|npm:[\w@/.-]{{1,80}}@)?[\^~<>=v]{{0,2}}     # a version
      \d{{1,3}}\.\d{{1,3}}(?:\.\d{{1,3}}(?:-[a-z]{{1,8}}\.?\d{{0,3}})?)?
    | [\Wx_]*
    """,
    re.IGNORECASE | re.VERBOSE,
)
_BLANK = re.compile(
    r"\$[A-Z_][A-Z_\d]*|\$?\{+[^{}]*\}+|\$\(.*\)|%[sd]|%\(\w+\)s|%\w+%|<[^<>]*>"
    r"|\[[A-Za-z_ ]*\]|true|false|null|"
)
_SHORT_PARTS = re.compile(r"(?:(?:[A-Za-z]{1,16}+\d{0,2}+|\d{1,4}+[a-z]?)(?:[-_./:]+|$))+")
_PLAIN = re.compile(r"[_./ -]*(?:(?:[A-Z]?[a-z]{1,19}+|[A-Z]{1,19}+)(?:[_./ -]+|$))+|\d{1,9}")
_LOGIN = re.compile(r"(\w{1,20})[+\w]{0,20}://([^\s:/@]{0,200}):([^\s/]{3,200})@")
_OTHER_LOGINS = re.compile(
    r"[;?& ](?i:password|pwd)=([^\s;&'\"]{3,200})"  # ODBC, JDBC and libpq
    r"|:([^\s:/@]{3,200})@(?:tcp|unix)\("  # Go's MySQL driver
    r"|://([0-9a-f]{32,200})@"  # a key in place of the user, as Sentry has it
)


@lru_cache(maxsize=1024)  # each activity asks about every variable of the worker
def is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(name))


def is_commonplace(value: str) -> bool:
    """A usual setting, a stand-in for a secret, or a reference to one. It hides nothing."""
    return len(value) <= 200 and bool(_COMMONPLACE.fullmatch(value) or _BLANK.fullmatch(value))


def is_plain(value: str) -> bool:
    """Words, a path or a small number, which any text might hold by chance."""
    return bool(_PLAIN.fullmatch(value))


def looks_random(value: str) -> bool:
    """Both cases and a digit within a word, which names such as `OAuth2Token` and `db-v2` do not have."""
    parts = (r"[A-Z]", r"[a-z]", r"[A-Za-z]\d++(?![A-Z][a-z]{3})[A-Za-z]")
    return len(value) >= 8 and " " not in value and all(re.search(part, value) for part in parts)


def passwords_in(value: str) -> list[str]:
    """Drivers take a connection string apart, and print the parts. `shop:shop` hides nothing."""
    logins = _LOGIN.findall(value) if "://" in value else ()
    words = [word for scheme, user, word in logins if word not in (scheme, user)]
    words += map("".join, _OTHER_LOGINS.findall(value))
    return [word for word in words if not is_commonplace(word)]


@dataclass
class Known:
    """Secrets that are known by value."""

    anywhere: list[str] = field(default_factory=list)
    beside_name: list[Setting] = field(default_factory=list)  # masked only as in `NAME=value`
    ordinary: list[str] = field(default_factory=list)  # words of the project, though a secret file has them

    @classmethod
    def among(cls, settings: Iterable[Setting]) -> Self:
        """For a file that is secret as a whole, so that even a value under a harmless name counts."""
        known = cls()
        for name, value in settings:
            if _hides_something(name, value):
                is_distinct = _is_distinct(name, value)
                known.anywhere += [value] * is_distinct
                known.beside_name += [(name, value)] * (is_plain(value) or not is_distinct)
        return known

    def __add__(self, other: "Known") -> "Known":
        return Known(
            self.anywhere + other.anywhere,
            self.beside_name + other.beside_name,
            self.ordinary + other.ordinary,
        )


def _names_the_secret_itself(name: str) -> bool:
    """Unlike `TOKEN_TTL`."""
    return is_secret_name(name) and not _ABOUT_A_SETTING.search(name)


def _hides_something(name: str, value: str) -> bool:
    if _names_the_secret_itself(name):
        return looks_random(value) or not _BLANK.fullmatch(value)
    return not (is_commonplace(value) or (value.isdigit() and len(value) < 6))


def _is_distinct(name: str, value: str) -> bool:
    """Whether it can be masked even where its name is not beside it."""
    if _names_the_secret_itself(name):
        is_stock = is_commonplace(value) and (value.isalnum() or len(value) < 8)
        return len(value) >= 4 and not is_stock
    is_setting = _ABOUT_A_SETTING.search(name) and _SHORT_PARTS.fullmatch(value.lstrip("./"))
    return len(value) >= 8 and (is_secret_name(name) or not is_setting)
