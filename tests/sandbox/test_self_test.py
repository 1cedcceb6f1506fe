"""What `doctor` finds in a sandbox, and what it tells the person to do."""

import asyncio
import os
import subprocess
import sys

import pytest

from activities.sandbox import NoSandbox, Sandbox, confine, remedies, self_test
from loopwright.settings import Settings
from tests.support.sandbox import PATH, linux_only, write
from tests.support.strangers import without_programs


@linux_only
async def test_each_trial_passes_or_names_its_remedy(machine, monkeypatch):
    hidden = write(machine.home / "sdk/data")
    write(machine.root / "bin/tool", f"#!/bin/sh\ncat '{hidden}'\n", 0o755)
    monkeypatch.setenv("PATH", os.pathsep.join([str(machine.root / "bin"), os.environ["PATH"], *PATH]))
    usual = [line for line in self_test.TOOLS if line.startswith(("git", "python3", "bash"))]
    monkeypatch.setattr(self_test, "TOOLS", [*usual, "tool", "false", "absent"])
    settings = Settings(home=machine.data, sandbox={"backend": machine.backend})
    found = {trial.name: failure for trial, failure in await self_test.try_out(machine.sandbox(), settings)}

    assert "sdk/data" in found["tool"] and "`readable`" in found.pop("tool")
    limits = [found.pop(name) for name in ("a test's own server", "multiprocessing")]
    assert ["It works under bubblewrap" in each for each in limits] == [machine.backend == "nono"] * 2
    assert found == dict.fromkeys(["git", "python3", "bash", "the proxy for `setup`"], "")


@linux_only
async def test_a_blocked_bubblewrap_is_reported_with_its_own_error_and_the_apparmor_remedy(
    tmp_path, monkeypatch
):
    error = "bwrap: setting up uid map: Permission denied"
    write(tmp_path / "bin/bwrap", f"#!/bin/sh\necho '{error}'; exit 1\n", 0o755)
    write(tmp_path / "sys/kernel/apparmor_restrict_unprivileged_userns", "1\n")
    monkeypatch.setenv("PATH", os.pathsep.join([str(tmp_path / "bin"), *PATH]))
    monkeypatch.setattr(remedies, "KERNEL_SETTINGS", tmp_path / "sys")

    with pytest.raises(NoSandbox, match=f"{error}.*bwrap-userns-restrict") as refusal:
        await Sandbox(Settings(home=tmp_path / "data", sandbox={"backend": "bubblewrap"}), []).backend()
    assert "Install bubblewrap" not in str(refusal.value)
    monkeypatch.setenv("PATH", "")
    assert remedies.how_to_get_bubblewrap().startswith("Install bubblewrap")


@linux_only
async def test_runs_that_begin_together_share_the_trials_of_the_sandbox(tmp_path, monkeypatch):
    write(tmp_path / "bin/bwrap", f"#!/bin/sh\necho trial >> {tmp_path}/trials\n", 0o755)
    monkeypatch.setenv("PATH", os.pathsep.join([str(tmp_path / "bin"), *PATH]))
    sandbox = Sandbox(Settings(home=tmp_path / "data", sandbox={"backend": "bubblewrap"}), [])

    mounts = await asyncio.gather(*(sandbox.mounts() for _ in range(20)))

    assert all(each.can_overlay for each in mounts)
    assert len((tmp_path / "trials").read_text().split()) == 2  # of a command, and of an overlay


@linux_only
def test_a_kernel_without_port_rules_is_named_as_the_cause():
    older = (
        "import runpy, types, nono_py._nono_py as nono\n"
        "nono.detect_abi = lambda: types.SimpleNamespace(has_truncate=True, has_network=False)\n"
        f"runpy.run_path({confine.__file__!r})['confine']([], [], [5432])"
    )
    assert (
        "Before Linux 6.7"
        in subprocess.run([sys.executable, "-c", older], capture_output=True, text=True).stderr
    )


@linux_only
def test_doctor_says_why_it_fell_back_and_what_that_costs(stack, tmp_path):
    write(
        tmp_path / "bwrap", "#!/bin/sh\necho 'bwrap: No permissions to create new namespace'; exit 1\n", 0o755
    )
    env = stack.env | {"PATH": without_programs([tmp_path, *PATH])}
    found = {each["check"]: each for each in stack.json("doctor", env=env)}

    assert found["sandbox"]["detail"].startswith("nono") and "No permissions" in found["sandbox"]["detail"]
    assert found["sandbox: git"]["ok"]
    assert [name for name, each in found.items() if not each["ok"]] == [
        "sandbox: a test's own server",
        "sandbox: multiprocessing",
        "desktop",
    ]
    assert "No private display can be had" in found["desktop"]["detail"]
