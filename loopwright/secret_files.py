"""Which files hold secrets, by their names or their content, and what those secrets are."""

import fnmatch
import io
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path, PurePath

from dotenv.parser import parse_stream

from loopwright.domain.secrets.masking import TELLING, is_telling
from loopwright.domain.secrets.patterns import SECRET_NAME, in_context, private_keys
from loopwright.domain.secrets.values import (
    Known,
    Setting,
    is_commonplace,
    is_plain,
    looks_random,
    passwords_in,
)
from loopwright.nested_settings import nested_settings
from loopwright.secret_tokens import find_tokens

MOST_READ = 1_000_000  # bytes of a file
RANDOM_LENGTH = 16  # in source code, a shorter password is most often a test's


def _names(globs: list[str]) -> re.Pattern[str]:
    """Those with a `!` are exceptions. It is one expression, since every name in a project is held to it."""
    exceptions = "|".join(fnmatch.translate(each[1:]) for each in globs if each[0] == "!")
    wanted = "|".join(fnmatch.translate(each) for each in globs if each[0] != "!")
    return re.compile(f"(?={wanted})(?!{exceptions})")


_SECRET = _names(
    [
        *(".env", ".env.*", ".env-*", ".env_*", "*.env", ".dev.vars", "*.secret", "*.secrets", "*.token"),
        *("*.pem", "*.key", "*.p8", "*.p12", "*.pfx", "*.jks", "*.keystore", "*.ppk", "*.kdbx", "*.keytab"),
        *("id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*", "secring.*", "*.tfstate", "*.tfstate.backup"),
        *(".netrc", "_netrc", ".pgpass", ".htpasswd", ".git-credentials", ".pypirc", ".dockercfg", ".s3cfg"),
        *(".vault-token", ".vault_pass*", "kubeconfig", "*.kubeconfig", "client_secret*.json"),
        *(".envrc", "env.local", "*.jwk", "cookies.txt", "secret.json", "secrets.sh"),
        *("token.txt", "secret.txt", "password.txt", "api_key", "api_key.txt", "apikey.txt", ".token"),
        *("secrets.*.yml", "secrets.*.yaml", "secrets.*.json", "!secrets.example.*", "!*.schema.json"),
        *(
            f"{stem}{suffix}"
            for stem in ("secrets", ".secrets", "credentials", ".credentials")
            for suffix in ("", ".json", ".yml", ".yaml", ".toml", ".ini", ".properties", ".txt", ".csv")
        ),
        *("!*.example", "!*.sample", "!*.template", "!*.dist", "!*.pub", "!*.md", "!*.d.ts"),
    ]
)
_CONFIGURATION = _names(
    [
        *("*.yml", "*.yaml", "*.json", "*.toml", "*.ini", "*.cfg", "*.conf", "*.cnf", "*.properties"),
        *("*.tfvars", "*.config", ".*rc", "config", "!package.json", "!*lock.*", "!*.schema.json"),
        *("settings.xml", "context.xml"),
    ]
)
_TRANSLATIONS = {"locale", "locales", "i18n", "l10n", "lang", "translations", "messages"}
_PUBLIC = re.compile(r"-----BEGIN (?:CERTIFICATE|[A-Z ]*PUBLIC KEY)")
_SETTING = re.compile(
    r"""(?<![\w.-])([\w.-]{1,100})["']?[ \t]*[:=][ \t]*+"""
    r"""(?:"((?:[^"\\\n]|\\.)*+)"|'([^'\n]*+)'|(?![{\[|>])([^\n]+))"""
)
_BLOCK = re.compile(r"^( *+)([\w.-]{1,100}): [|>][+-]?\n((?:\1 [^\n]*+\n?)++)", re.MULTILINE)  # of YAML
_OTHER_SETTINGS = re.compile(
    r"<([\w.-]{1,100})>([^<>\n]++)</"  # XML
    r'|\b(?:key|name)="([\w.:-]{1,100})"\s++value="([^"\n]++)"'
    r"|\$\{(\w{1,100}):-([^{}\n]++)\}"  # a variable's default
)
_CUE = re.compile(r"pass|pwd|secret|token|key|credential", re.IGNORECASE)
# Under these names, only a value that looks random is a secret.
_MAY_NAME_A_SECRET = re.compile(
    r"(?<!public)(?<!public_)(?<!cache_)(?<!cache-)(?:key|auth|salt|cookie|hmac)$", re.IGNORECASE
)
# As in `PASSWORD_ADMIN`, or above a list or a table of secrets. The value must look random too.
_SPEAKS_OF_SECRETS = re.compile(r"passw|secret|token(?!i[sz])|credential|api.?key", re.IGNORECASE)
_NAMES_SOMETHING_ELSE = re.compile(r"(?:id|name|ref|arn|hash|class|type|path|file|address)$", re.IGNORECASE)
_RANDOM = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w+/=]{16,}|[^\s{}]*\w[$!%^]\w[^\s{}]*")
_REFERENCE = re.compile(
    r"\$\{|\{\{|^[.~]{0,2}/[a-z\d_./-]*$|^![a-zA-Z]+ |^[*&][\w-]+$"
)  # to a variable or a file
_NAME_OF_A_THING = re.compile(r"[a-z]+(?:[_-][a-z]+)+")  # as in `secret: app-tls`
_NAMES_A_SECRET = re.compile(rf"{SECRET_NAME}$")


def is_secret_file(path: Path) -> bool:
    """By its name or its content. An unreadable file counts as secret; a folder or a link does not."""
    if path.is_symlink() or not path.is_file():
        return False
    try:
        text = beginning_of(path)
    except OSError:
        return True
    return is_secret_as_a_whole(path, text) or bool(secrets_in(path, text))


def beginning_of(path: Path) -> str:
    with path.open("rb") as file:
        return as_text(file.read(MOST_READ))


def as_text(content: bytes) -> str:
    """Secrets are ASCII nearly always, and without its zero bytes UTF-16 reads as that too."""
    return content[:MOST_READ].replace(b"\0", b"").decode("utf-8-sig", "ignore").replace("\r\n", "\n")


def has_secret_name(path: PurePath) -> bool:
    return bool(_SECRET.match(path.name.lower()))


def is_configuration(path: PurePath) -> bool:
    return bool(_CONFIGURATION.match(path.name.lower())) and _TRANSLATIONS.isdisjoint(path.parts[-3:])


def is_source(path: PurePath) -> bool:
    """Code or prose, where a made-up secret is common."""
    return path.suffix not in ("", ".txt", ".bak", ".old", ".asc", ".priv") and not is_configuration(path)


def is_secret_as_a_whole(path: PurePath, text: str) -> bool:
    """A certificate is public, whatever its name."""
    is_public = (
        text.lstrip().startswith(("-----", "#")) and _PUBLIC.search(text) and "PRIVATE KEY" not in text
    )
    return has_secret_name(path) and not (is_public and path.suffix in (".pem", ".key"))


def secrets_in(path: PurePath, text: str) -> list[str]:
    """The secrets that make this file secret by content.

    The rules are stricter than those of masking, because a false match here keeps a file off a branch.
    """
    certain = [text[start:end] for start, end in (*private_keys(text), *find_tokens(text))]
    likely = [text[start:end] for start, end in in_context(text)]
    if is_configuration(path):
        likely += (value for _, value in _named_as_secrets(text))
    elif is_source(path):
        likely = [each for each in likely if len(each) >= RANDOM_LENGTH and not is_plain(each)]
    return list(dict.fromkeys(certain + likely))


def known_from(path: PurePath, text: str) -> Known:
    """Every value of a file that is secret as a whole, and the secrets of any other."""
    if is_secret_as_a_whole(path, text):
        return Known.among(_every_value(path, text))
    named = _named_as_secrets(text)
    long_enough = [value for value in Known.among(named).anywhere if len(value) >= TELLING]
    values = [value for value in long_enough if not _NAME_OF_A_THING.fullmatch(value)]
    return Known([*filter(is_telling, secrets_in(path, text)), *values], list(named))


@lru_cache(maxsize=1)  # `known_from` asks, and then `secrets_in`
def _named_as_secrets(text: str) -> tuple[Setting, ...]:
    found = []
    for section, name, value in _sections_and_settings(text):
        found += [("password", each) for each in passwords_in(value) if _could_be_secret(each)]
        if _could_be_secret(value) and (
            _name_says_so(name, value) or _is_among_secrets(section, name, value)
        ):
            found.append((name, value))
    return tuple(dict.fromkeys(found))


def _sections_and_settings(text: str) -> Iterator[tuple[str, str, str]]:
    yield from (("", *each) for each in _settings(text))
    if _CUE.search(text):  # parsing takes far longer than searching
        yield from nested_settings(text)


def _is_among_secrets(section: str, name: str, value: str) -> bool:
    is_near = _SPEAKS_OF_SECRETS.search(f"{section} {name}") and not _NAMES_SOMETHING_ELSE.search(name)
    return bool(is_near) and looks_random(value)


def _could_be_secret(value: str) -> bool:
    is_prose = " " in value and (value[0].isupper() or not value.isascii() or value.count(" ") > 7)
    is_address = "://" in value and not passwords_in(value)
    return len(value) >= 4 and not (
        is_prose or is_address or _REFERENCE.search(value) or is_commonplace(value)
    )


def _name_says_so(name: str, value: str) -> bool:
    if value.isdigit():  # under `token`, it is a count
        return bool(re.search(r"(?i)pass(word)?$|\bpin$|_pin$", name))
    is_numbered_key = "_key" in name.lower() and re.search(r"\d\d", value)
    is_random = _RANDOM.fullmatch(value[:200]) or looks_random(value) or is_numbered_key
    may_be = is_telling(value) and is_random and _MAY_NAME_A_SECRET.search(name)
    return bool(may_be or _NAMES_A_SECRET.search(name))


def _settings(text: str) -> Iterator[Setting]:
    """As they are written, in any format that puts `:` or `=` after a name. It need not be well formed."""
    for name, double, single, bare in _SETTING.findall(text):
        yield name, double or single or re.split(r"\s#", bare)[0].strip().removesuffix(",")
    for groups in _OTHER_SETTINGS.findall(text):
        name, value = filter(None, groups)
        yield name, value
    for _, name, lines in _BLOCK.findall(text):
        yield from ((name, line.strip()) for line in lines.splitlines())


def _every_value(path: PurePath, text: str) -> Iterator[Setting]:
    is_dotenv = "env" in path.name.lower()
    if is_dotenv:  # as programs read them, with escapes undone and lines joined
        yield from (
            (each.key, each.value) for each in parse_stream(io.StringIO(text)) if each.key and each.value
        )
    elif path.suffix in (".json", ".yml", ".yaml"):
        yield from ((each.name, each.value) for each in nested_settings(text) if "\n" not in each.value)
    for line in map(str.strip, text.splitlines()):
        if line.startswith(("#", ";")):  # an old secret is often only commented out
            yield from _named_as_secrets(line)
            yield from (each for each in _settings(line) if looks_random(each[1]) and "://" not in each[1])
        elif path.name.endswith("netrc"):
            yield from re.findall(r"\b(password|account)\s+(\S+)", line)
        elif path.name in (".pgpass", ".htpasswd"):
            yield "password", line.split(":", 4)[-1]
        elif re.fullmatch(r"\w+://\S+|[\w+/]{16,}=*", line):
            yield "key", line
        elif settings := list(_settings(line)):
            yield from settings
        elif not (is_dotenv or line.startswith(("-----", "[")) or line.endswith(":") or len(line) > 1_000):
            yield from (("value", each.strip("\"' ")) for each in line.removeprefix("- ").split(","))
