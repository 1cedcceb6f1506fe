import shutil
import subprocess
import sysconfig
import venv
from functools import cache
from pathlib import Path

import pytest

from activities.workspace.environment import MOST_FILES_COPIED_WHOLE, Environment, Move
from tests.sandbox.conftest import PATH, quoted, write

SITE_PACKAGES = Path(sysconfig.get_path("purelib", "venv", {"base": ".venv"}))
# A build backend with no dependencies, so that the real pip can install a project offline.
BACKEND = """
import pathlib, zipfile

def build_editable(folder, *_):
    files = {
        "demo.pth": str(pathlib.Path("src").resolve()),
        "demo-1.dist-info/METADATA": "Metadata-Version: 2.1\\nName: demo\\nVersion: 1",
        "demo-1.dist-info/WHEEL": "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any",
        "demo-1.dist-info/entry_points.txt": "[console_scripts]\\ndemo = demo:main",
        "demo-1.dist-info/RECORD": "",
    }
    with zipfile.ZipFile(f"{folder}/demo-1-py3-none-any.whl", "w") as wheel:
        for name, text in files.items():
            wheel.writestr(name, text)
    return "demo-1-py3-none-any.whl"
"""
PROJECT = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]'


@pytest.fixture(params=["origin", "原 始"])
def installed(request, tmp_path_factory):
    return install(tmp_path_factory.getbasetemp() / request.param)


@cache
def install(origin):
    write(origin / "backend.py", BACKEND)
    write(origin / "pyproject.toml", PROJECT)
    write(origin / "src/demo.py", "def main(): print('origin')")
    venv.create(origin / ".venv", symlinks=True)
    pip = next(Path(pytest.importorskip("ensurepip").__file__).parent.glob("_bundled/pip*.whl"), None)
    if not pip:
        pytest.skip("this Python bundles no pip")
    command = [pip / "pip", "--isolated", "install", "--no-index", "--no-build-isolation", "--no-cache-dir"]
    subprocess.run([origin / ".venv/bin/python", *command, "-qe", "."], cwd=origin, check=True)
    fill(origin / SITE_PACKAGES / "library")
    return Environment.model_validate_json(Environment.survey(origin, [".venv"]).model_dump_json())


def fill(folder):
    for number in range(MOST_FILES_COPIED_WHOLE):
        write(folder / f"module{number}.py", "")


def lend(environment, machine):
    environment.lay(machine.workspace)
    return {
        "path": [*environment.bin_folders(machine.workspace), *PATH[1:]],
        "readable": environment.readable(),
        "private": [environment.origin],
    }


async def test_an_editable_project_runs_the_workspaces_code(machine, installed):
    code = write(machine.workspace / "src/demo.py", "def main(): print('workspace')")
    grants = lend(installed, machine)
    line = "demo; python -Bc 'import demo, library.module1; demo.main()'"
    assert (await machine.output(line, **grants)).split() == ["workspace"] * 2
    code.unlink()
    assert "No module named 'demo'" in (await machine.run("demo", backend="off", **grants)).output


async def test_the_originals_cannot_be_changed(machine, installed):
    grants = lend(installed, machine)
    await machine.cannot(f"echo >> {quoted(SITE_PACKAGES / 'library/module1.py')}", **grants)
    await machine.output("echo broken > .venv/bin/demo; rm -r .venv", **grants)
    assert "broken" not in (installed.origin / ".venv/bin/demo").read_text()
    assert (installed.origin / SITE_PACKAGES / "library/module1.py").exists()


async def test_an_npm_workspace_runs_the_workspaces_code(machine):
    if not shutil.which("node", path=":".join(PATH[1:])):
        pytest.skip("node is not installed")
    origin = machine.repository
    for folder, who in ((origin, "origin"), (machine.workspace, "workspace")):
        write(folder / "packages/lib/index.js", f"module.exports = '{who}'")
    modules = origin / "node_modules"
    write(modules / "runner/cli.js", "#!/usr/bin/env node\nrequire(process.cwd() + '/dist/built.js')", 0o755)
    write(origin / "dist/built.js", "console.log(require('@me/lib'), require('../packages/lib'))")
    fill(modules / "runner")
    for link, target in (("@me/lib", "../../packages/lib"), (".bin/runner", "../runner/cli.js")):
        (modules / link).parent.mkdir()
        (modules / link).symlink_to(target)
    grants = lend(Environment.survey(origin, ["node_modules/", "dist"]), machine)
    assert await machine.output("mkdir node_modules/.cache && runner", **grants) == "workspace workspace"


def test_laying_follows_no_planted_symlink(tmp_path):
    origin, workspace, victim = tmp_path / "origin", tmp_path / "workspace", tmp_path / "victim"
    products = ["src/x.egg-info", "generated.py", "cache"]
    for file in ("src/x.egg-info/PKG-INFO", "generated.py", "cache/entry"):
        write(origin / file, "made")
    kept = write(victim / "x.egg-info/PKG-INFO", "kept")
    write(workspace / "cache/planted").parent.chmod(0o500)
    (workspace / "src").symlink_to(victim)
    (workspace / "generated.py").symlink_to(kept)
    Environment.survey(origin, products).lay(workspace)
    assert kept.read_text() == "kept"
    assert {path.read_text() for path in workspace.rglob("*") if path.is_file()} == {"made"}
    assert not any(path.is_symlink() for path in workspace.rglob("*"))


def test_setup_cannot_make_other_folders_readable(tmp_path):
    origin, secret = tmp_path / "origin", write(tmp_path / "home/.ssh/key")
    write(origin / ".venv/pyvenv.cfg")
    (origin / ".venv/bin").mkdir()
    (origin / ".venv/bin/python").symlink_to(secret)
    (origin / "link").symlink_to(secret.parent)
    (origin / "parent").symlink_to(secret.parent)
    assert Environment.survey(origin, [".venv", "link", "parent/key", "gone"]).readable() == [
        origin / ".venv"
    ]
    with pytest.raises(ValueError, match="not a path inside"):
        Environment.survey(origin, ["../home"])


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("/srv/app/src\n", "/new 家/src\n"),
        ('{"url": "file:///srv/app"}', '{"url": "file:///new%20%E5%AE%B6"}'),
        ("/srv/app2 /old/srv/app", "/srv/app2 /old/srv/app"),
        ("\0/srv/app", "\0/srv/app"),
    ],
)
def test_only_whole_mentions_in_text_are_moved(before, after):
    assert Move(Path("/srv/app"), Path("/new 家")).content(before.encode()).decode() == after
