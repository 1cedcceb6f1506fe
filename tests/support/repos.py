"""Small real repositories."""

import subprocess

BROKEN = "def double(number):\n    return number + 2\n"
FIXED = "def double(number):\n    return number * 2\n"
CHECK = "python3 -S -c 'from calc import double; assert double(5) == 10, double(5)'"


def git(folder, *args):
    identity = ("-c", "user.name=Test", "-c", "user.email=test@localhost", "-c", "commit.gpgSign=false")
    # A large commit starts a `gc`, which would otherwise go on in the background.
    settings = ("-c", "core.quotePath=false", "-c", "protocol.file.allow=always", "-c", "gc.autoDetach=false")
    command = ["git", *identity, *settings, *args]
    return subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout.decode()


def write(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def repository(folder, files):
    git(write(folder, files), "init", "--quiet", "--initial-branch=main")
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--message", "First")
    return folder


def commit(folder, files):
    git(write(folder, files), "add", "--all")
    git(folder, "commit", "--quiet", "--message", "Next")
    return folder


def contents_of(folder):
    """Everything in it, `.git` included, in a form that shows even a write that was undone."""
    return {path: (path.lstat().st_mtime_ns, path.lstat().st_size) for path in (folder, *folder.rglob("*"))}


def branches(folder):
    return git(folder, "branch", "--list", "--format=%(refname:short)", "loopwright/*").split()


def job(repo, check=CHECK, criterion=None, **fields):
    criteria = [{"id": "tests", "text": "The check passes", "check": check, **(criterion or {})}]
    return {"goal": "double() must double", "repo": str(repo), "criteria": criteria} | fields
