"""`loopwright mcp`, as a host's MCP client uses it."""

import asyncio
import json

from loopwright.store import runs
from tests.support.hosts import hosted
from tests.support.repos import CHECK, FIXED, branches
from tests.support.scripts import Hold, approves, requests, writes


def test_a_host_starts_and_follows_work_but_cannot_decide(stack, scripted, repo):
    scripted.maker = held = Hold(writes({"calc.py": FIXED}))
    scripted.verifier = approves

    async def session():
        async with hosted(stack, repo) as (client, use):
            names = [tool.name for tool in (await client.list_tools()).tools]
            assert names == [
                "start",
                "start_backlog",
                "status",
                "list",
                "documents",
                "diff",
                "steer",
                "cancel",
                "verify",
            ]
            assert "Never answer a gate yourself" in client.instructions
            assert "There is no run `nope`" in await use("status", fails=True, id="nope")
            assert "is not a folder" in await use("start", fails=True, goal="Work", folder="absent")

            started = await use(
                "start", goal="calc.py", checks=[CHECK]
            )  # a goal, though a file has that name
            assert (started["kind"], started["state"]) == ("loop", "running")
            assert started["at_list_prices"] is False
            await use("steer", id=started["id"], text="Keep it short")
            await asyncio.to_thread(held.wait)
            (agent,) = (await use("status", id=started["id"], wait=0))["agents"]
            assert agent.startswith("Maker, round 1")
            held.release()
            waiting = await use("status", id=started["id"], wait=45)
            (gate,) = waiting["waits_for_the_person"]
            assert gate["kind"] == "deliver" and "loopwright watch" in gate["link"]
            assert "Keep it short" in json.dumps(requests(stack.provider, "verifier")[-1].body)
            assert "+    return number * 2" in await use("diff", id=started["id"])
            assert await use("diff", id=started["id"], since=1) == "No file has changed."
            assert gate["remarks"]["The maker's summary"] == ["All done, and every test passes."]
            assert "PASS" in await use("documents", id=started["id"])
            assert "last page is 1" in await use("documents", fails=True, id=started["id"], page=2)
            assert (await use("list"))["runs"][0]["id"] == started["id"]
            found = await use("list", words=f"CALC.PY {started['id']}", kind="loop", state="waiting")
            assert [each["id"] for each in found["runs"]] == [started["id"]]
            assert (await use("list", words=started["id"], kind="brief"))["runs"] == []
            assert (await use("cancel", id=started["id"]))["outcome"] == "stopped"
            assert not branches(repo)

            night = await use("start_backlog", goals=["double() must double"], checks=[CHECK])
            assert "`patient = true` lowers the price" in night["patience"]
            while night["state"] == "running":
                night = await use("status", id=night["id"], wait=45)
            assert [job["group"] for job in night["jobs"]] == ["ready"]

            (repo / "calc.py").write_text(FIXED)
            slow = await use("start", goal="double() must double", checks=[CHECK], patient=True)
            assert stack.store.read_now(
                runs.spec, stack.store.read_now(runs.latest_key, slow["id"])
            ).job.patient
            await use("cancel", id=slow["id"])

            proof = await use("verify", goal="double() must double", checks=[CHECK])
            while proof["state"] == "running":
                proof = await use("status", id=proof["id"], wait=45)
            assert proof["verdict"] == "passed", proof

    stack.call(session())


def test_the_skill_is_written_where_a_host_looks_for_it(stack, tmp_path):
    stack.cli("mcp", "--install-skill", tmp_path / "skills")
    assert (tmp_path / "skills/loopwright/SKILL.md").read_text().startswith("---\nname: loopwright\n")
