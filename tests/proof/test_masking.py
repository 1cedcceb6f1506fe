"""Secrets stay hidden, ordinary words stay readable, and files survive their edits."""

import time
from base64 import b64encode
from hashlib import sha384

import pytest

from console.demo.provider import Call, Say
from loopwright.domain.masking import PLACEHOLDER, Masker, named_as_secrets, worth_masking
from tests.support.repos import FIXED, job, write
from tests.support.scripts import requests, steps, writes

ENV_FILE = {
    "DATABASE_URL": "postgres://shop:horse%40battery@localhost/shop",
    "TEST_URL": "postgres://postgres:postgres@localhost/test",
    "PGHOST": "localhost",
    "DJANGO_SETTINGS_MODULE": "shop.settings",
    "API_KEY_NAME": "opensesame",
}
MASKER = Masker(["", *worth_masking(ENV_FILE)], "salt")


def key_line(number):
    return b64encode(sha384(b"%d" % number).digest()).decode()


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("{'USER': 'shop', 'PASSWORD': '%s'}", "horse@battery"),
        ("say %s", "opensesame"),
        ("SECRET_KEY = 'django-insecure-%s'", "k3$(x)9q!v"),
        ("@@ -9 +9 @@\n+%s\n", key_line(0)),
        ("values.yaml:12:    %s", key_line(0)),
        ('("-----BEGIN RSA PRIVATE KEY-----\\n"\n "%s\\n"', "MIIEvQIBADANBgkqhkiG9w0B"),
        ("-----BEGIN PGP PRIVATE KEY BLOCK-----\n\n%s\n", "lQOYBF0x2MkBCADGm3Rk"),
    ],
)
def test_a_secret_is_masked_and_can_be_put_back(text, secret):
    masked = MASKER.mask(text % secret)
    assert secret not in masked
    assert MASKER.unmask(masked, text % secret) == text % secret


def test_plain_settings_do_not_garble_names():
    text = "tests/test_postgres.py imports shop.settings and calls localhost"
    assert MASKER.mask(text) == text


def test_a_text_full_of_secrets_takes_linear_time():
    text = "\n".join(map(key_line, range(20_000)))
    start = time.process_time()
    assert len(PLACEHOLDER.findall(MASKER.mask(text))) == 20_000
    assert time.process_time() - start < 2


def test_edits_keep_a_files_bytes_or_are_refused(stack, cast, repo):
    legacy, config = "# café\nold\n".encode("latin-1"), b'password = "abc12345"\n'
    write(repo, {"mixed": b"a\r\nb\r\nc\n", "marked": "\ufeffold\n", "legacy": legacy, "config": config})
    edits = [
        Call("read_file", {"path": "config"}),
        Call("edit_file", {"path": "mixed", "old": "a\nb", "new": "x\\1\ny"}),
        Call("write_file", {"path": "marked", "content": "new\n"}),
        Call("write_file", {"path": "legacy", "content": "# caf?\nnew\n"}),
        Call("edit_file", {"path": "legacy", "old": "old", "new": "né"}),
        Call("edit_file", {"path": "legacy", "old": "old", "new": "new"}),
    ]
    cast.maker = steps(
        Say(calls=edits),
        lambda seen: writes({}, f"echo '{seen.results[0]}' > config"),
        writes({"calc.py": FIXED}),
    )
    stack.begin("Loop", job(repo)).accepted(choice="apply")

    assert [(repo / name).read_bytes() for name in ("mixed", "marked", "legacy", "config")] == [
        b"x\\1\r\ny\r\nc\n",
        "\ufeffnew\n".encode(),
        legacy.replace(b"old", b"new"),
        config,
    ]
    assert "take it literally" in requests(stack.provider, "maker")[-1].text


def test_the_folder_that_the_worker_was_started_in_is_no_secret():
    shell = {"PWD": "/home/ada/shop", "OLDPWD": "/home/ada/notes", "MYSQL_PWD": "/correct/horse"}
    assert named_as_secrets(shell) == ["/correct/horse"]
