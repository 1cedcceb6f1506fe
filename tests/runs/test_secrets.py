"""No secret reaches a model, a branch or anything that a run shows. Every secret is made up."""

from contextlib import suppress
from pathlib import Path

from loopwright.testing import Call, Say
from tests.support.repos import CHECK, FIXED, git, job, write
from tests.support.scripts import requests, steps, writes
from tests.support.secrets import github_token, made_up, private_key


def on_the_branch(repo, run):
    return set(git(repo, "ls-tree", "-r", "--name-only", f"loopwright/{run.id}").splitlines())


def named(gate, words):
    (fact,) = [fact for fact in gate.facts if words in fact]
    return set(fact.partition(": ")[2].split(", "))


def test_no_tool_shows_a_value_of_a_secret_file(stack, scripted, repo):
    secrets = ["abc.def.ghi", "pa$$word.x", "correcthorse", "tok.en$here", "ignored.value9"]
    files = {
        ".env.local": "TOKEN={}\nDB_PASS='{}'\nANYTHING={}\nDEBUG=true\nPG_PASSWORD=calc\n".format(*secrets),
        "config.yml": f"accessToken: {secrets[3]}\nretries: 3\n",
        ".gitignore": ".env\n",
        ".env": f"SIGNING={secrets[4]}\n",
        "built.txt": f"built with {secrets[4]}\n",
    }
    key = private_key().replace("-----END", f"{made_up(24)}\n-----END")
    write(repo, files | {"deploy.txt": key})
    git(repo, "add", "deploy.txt")
    git(repo, "commit", "--message", "A key that the engine has not been told of")
    secrets += key.splitlines()[1:-1]
    values = "cut -d= -f2 .env.local; cut -d' ' -f2 config.yml"
    looks = [
        *(Call("read_file", {"path": name}) for name in (".env.local", "config.yml", "built.txt")),
        Call("grep", {"pattern": "TOKEN|PASS|ANY|Token"}),
        Call("grep", {"pattern": "BEGIN", "context": 50}),
        Call("run", {"command": values}),
        Call("edit_file", {"path": "config.yml", "old": "retries: 3", "new": "retries: 4"}),
        Call("read_diff", {}),
        Call("list_files", {}),
    ]
    scripted.maker = steps(Say(calls=looks), writes({"calc.py": FIXED}))
    stack.begin("Loop", job(repo, f"{values}; {CHECK}")).accepted(choice="apply")

    seen = "\n".join(each.text for role in ("maker", "verifier") for each in requests(stack.provider, role))
    assert [secret for secret in secrets if secret in seen] == []
    assert "calc.py" in seen and "PG_PASSWORD=[[secret:" in seen
    assert "DEBUG=true" in seen and "built with [[secret:" in seen
    assert (repo / "config.yml").read_text() == files["config.yml"].replace("3", "4")


def test_the_gate_names_each_untracked_file_and_the_branch_holds_no_secret(stack, scripted, repo):
    committed = {"fixture.py": f"FAKE = '{github_token(1)}'\n", "settings.yml": "password: changeme\n"}
    write(repo, committed | {"test.key": private_key(1)})
    git(repo, "add", "--all")
    git(repo, "commit", "--message", "Fixtures")
    token, key, password = github_token(), private_key(), made_up(14)
    secret = {
        "id_ed25519": key,
        "ops/deploy": key,
        ".npmrc": f"//registry.example.com/:_authToken={made_up(20)}\n",
        "notes.md": f"Mine is {token}\n",
        ".env.local": f"DB_PASS={password}\n",
        "staged.p12": b"\x30\x82",
        "variables": "ANYTHING=goes\n",
        "settings.yml": "password: sunshine\n",
    }
    harmless = {f"draft{number}.txt": "Draft" for number in range(12)} | {
        ".env.example": "DB_PASS=\n",
        "more_fixtures.py": committed["fixture.py"],
    }
    write(repo, secret | harmless | {"fixture.py": committed["fixture.py"] + "# edited\n"})
    git(repo, "add", "staged.p12")
    made = {"calc.py": FIXED, "invented.py": f"FAKE = '{github_token(2)}'\n", "signing": private_key(2)}
    commands = "echo MORE=1 >> .env.local; cut -d= -f2 .env.local > copied.md; cp test.key other.key"
    scripted.maker = writes(made, commands)
    run = stack.begin("Loop", job(repo, env_file=str(repo / "variables")))

    gate = run.gate("deliver")
    assert named(gate, "untracked files of yours") == harmless.keys()
    assert named(gate, "secrets of yours") == secret.keys()
    assert named(gate, "part of the work") == {"signing", "copied.md"}
    run.accepted()

    taken = on_the_branch(repo, run)
    assert taken >= {*harmless, "invented.py", "other.key"}
    assert taken & {*secret, "signing", "copied.md"} == {"settings.yml"}
    history = git(repo, "log", "--patch", f"main..loopwright/{run.id}")
    assert [each for each in (token, key.split()[5], password, "sunshine") if each in history] == []
    assert "+# edited" in history and "left off as secret: " in history


def test_the_person_can_take_a_key_that_the_work_needs_and_still_not_their_own(stack, scripted, repo):
    write(repo, {"id_rsa": private_key()})
    with suppress(OSError):  # macOS allows only UTF-8 in a name
        write(repo, {"cl\udce9": private_key(), "caf\udce9.txt": "Harmless"})
    scripted.maker = writes({"calc.py": FIXED, "fixtures/server.key": private_key(1)})
    run = stack.begin("Loop", job(repo))

    assert run.gate("deliver").choices == ["branch", "apply", "branch_with_secrets"]
    run.accepted(choice="branch_with_secrets")
    keys = git(repo, "grep", "-l", "PRIVATE KEY", f"loopwright/{run.id}")
    assert keys.split() == [f"loopwright/{run.id}:fixtures/server.key"]


def test_a_secret_that_the_person_typed_is_used_and_never_shown(stack, scripted, repo):
    goal, criterion, check, note, steering = (github_token(number) for number in range(5))
    write(repo, {".env": "WHATEVER=quoted.from.env9\n", "length": f"{len(check)}\n"})
    scripted.maker = writes({"calc.py": FIXED})
    order = job(
        repo,
        f"T={check}; echo $T; test ${{#T}} = $(cat length) && {CHECK}",
        {"text": f"{'Long. ' * 46}It takes {criterion}"},
        goal=f"double() must double for quoted.from.env9 and for this one: {goal}",
    )
    run = stack.begin("Loop", order)
    first = run.gate("deliver")
    stack.cli("steer", run.id, f"Also try {steering}")
    run.reject("deliver", note=f"Once more, with {note}")
    assert run.gate("deliver").id != first.id
    details = stack.temporal("query", "-w", run.id, "--name", "__temporal_workflow_metadata")
    assert "must double" in details
    shown = [stack.cli("show", run.id, "--json"), stack.cli("gates"), details]
    status = run.accepted()

    shown += [stack.cli("list", "--json"), stack.cli("costs", "--json"), status.model_dump_json()]
    shown += [file.read_text() for file in Path(status.folder).rglob("*.md")]
    shown += [git(repo, "log", f"loopwright/{run.id}"), *(each.text for each in stack.provider.requests)]
    everything = "\n".join(map(str, shown))
    assert [each for each in (goal, criterion, check, note, steering) if each[4:10] in everything] == []
    assert "quoted.from" not in everything
    assert "double() must double for [[secret:" in git(
        repo, "log", "-1", "--format=%s", f"loopwright/{run.id}"
    )
