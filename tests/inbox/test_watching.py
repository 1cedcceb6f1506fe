import re
import subprocess
from html import unescape
from uuid import uuid4

from playwright.sync_api import expect

from loopwright.testing import Call, Say
from tests.support.briefs import feed, highlights, item, sorts
from tests.support.inbox import HOSTILE, PHONE, is_sound, press
from tests.support.repos import FIXED, job
from tests.support.scripts import Hold, steps, writes
from tests.support.site import Site
from tests.support.stack import BIN, RunHandle, eventually
from tests.support.terminal import Terminal


def test_agents_are_seen_at_work_and_their_transcripts_grow(inbox, browse, client, stack, scripted, repo):
    marker = uuid4().hex
    reads = [Call("read_file", {"path": "calc.py"})] * 6
    slow = Say(HOSTILE, calls=[*reads, Call("run", {"command": "sleep 600"})])
    thinking = Hold(slow)
    scripted.maker = steps(
        writes({"calc.py": "def double(n): return 0\n"}), thinking, writes({"calc.py": FIXED})
    )
    run, page = stack.begin("Loop", job(repo) | {"goal": f"Mend the Straße {marker}"}), browse(viewport=PHONE)
    thinking.wait()

    page.goto(inbox.at(run))
    expect(page.locator("#agents")).to_contain_text("Maker, round 2 Thinking")
    assert "of whole" not in page.content() and is_sound(page)
    page.locator("#agents a").click()
    expect(page.locator("#end")).to_contain_text("Thinking")
    assert page.locator("#steps h2").all_inner_texts() == ["Round 1", "Round 2"]
    entries = page.locator(".entry").count()

    thinking.release()
    expect(page.locator("#end")).to_contain_text(re.compile(r"Running sleep 600, for \d+"))
    expect(page.locator(".entry")).to_have_count(entries + 1 + len(reads))
    expect(page.locator(".entry.reply").last).to_contain_text(re.compile(r"round 2 · [\d:]{8} · took \d+"))
    assert is_sound(page)

    (agent,) = stack.json("show", run.id)["agents"]
    assert (agent["agent"], agent["round"], agent["action"]["subject"]) == ("maker", 2, "sleep 600")
    command = [BIN / "loopwright", "watch", run.id]
    with subprocess.Popen(command, env=stack.env, stdout=subprocess.PIPE, text=True) as watching:
        seen = any(line.endswith("Maker, round 2: Running `sleep 600`\n") for line in watching.stdout)
        watching.terminate()
    assert seen
    terminal = Terminal(stack, "watch", run.id, cwd=repo)
    with terminal.process as watching:
        try:
            terminal.expect(" s  Maker, round 2: Running `sleep 600`")
        finally:
            watching.terminate()

    page.goto(f"{inbox.url}{inbox.root}/runs")
    page.get_by_label("Words").fill(f"{marker} STRASSE")
    page.get_by_label("State").select_option("running")
    press(page, "Search")
    assert page.locator(".rows li").count() == 1 and is_sound(page)
    assert not stack.json("list", marker, "--kind", "brief")
    assert "did you mean `waiting`" in stack.cli("list", "--state", "wating", code=2).stderr

    unsent = client.post(inbox.at(run), data={"action": "cancel", "note": "Not yet sent"})
    assert "Not yet sent" in unsent.text
    assert [each["id"] for each in stack.json("list", marker, "--state", "stopped")] == [run.id]
    told = stack.cli("watch", run.id, "--transcript", code=1).stdout
    order = [
        "Maker, round 1: Writing `calc.py`",
        "round 1: FAIL",
        "Maker, round 2: A result after",
        "Stopped.",
    ]
    assert sorted(order, key=told.index) == order
    refused = client.post(inbox.at(run), data={"action": "feedback", "adopted": "120"})
    assert "“Used” may be at most 100" in refused.text


def test_a_schedule_is_made_run_and_removed_in_the_inbox(inbox, browse, client, stack, scripted):
    scripted.sorter, scripted.highlighter = sorts, highlights()
    name, page, new = f"news-{uuid4().hex[:8]}", browse(viewport=PHONE), f"{inbox.root}/new"
    with Site({"/feed": feed(item("New pricing"))}) as site:
        page.goto(f"{inbox.url}{inbox.root}/schedules")
        page.get_by_role("link", name="New schedule").click()
        page.get_by_role("radio", name="brief").check()
        page.get_by_role("combobox", name="When").select_option("cron")
        typed = {"goal": "Prices", "sources": f"{site.url}/feed\n{site.url}/gone", "name": name, "usd": "$0"}
        for field, value in (typed | {"cron": "30 8 1 7 *", "timezone": "Asia/Taipei"}).items():
            page.locator(f"[name={field}]").fill(value)
        expect(page.locator(".choice", has_text="Patient")).to_contain_text("in a batch, instead of $")
        page.get_by_label("Patient").check()
        press(page, "Add the schedule")
        expect(page.get_by_label("Patient")).to_be_checked()
        page.get_by_label("Patient").uncheck()
        expect(page.get_by_role("alert")).to_contain_text("“Budget” must be more than 0")
        page.get_by_label("Budget").fill("$5")
        press(page, "Add the schedule")
        try:
            expect(page.locator("main")).to_contain_text(
                re.compile(r"up to \$5\.00 a run.*01 Jul \d+, 08:30", re.S)
            )
            expect(page.locator("main")).to_contain_text("patient = true lowers the price")
            eventually(lambda: name in client.get(f"{inbox.root}/schedules").text)
            assert "Coming up" in client.get(f"{inbox.root}/").text
            press(page, "Pause")
            expect(page.locator("aside")).to_contain_text("None while it is paused")
            press(page, "Run now")
            assert page.locator("h1").inner_text() == f"{name} — Prices"
            run = RunHandle(stack, stack.json("schedule", "show", name)["last_run"])
            assert run.ended().outcome == "partial"
            page.get_by_role("link", name=name, exact=True).click()
            assert page.locator(".sources .badge").all_inner_texts() == ["failing", "working"] and is_sound(
                page
            )
            shown = stack.json("schedule", "show", name)
            assert [each["id"] for each in shown["runs"]] == [run.id] and "404" in shown["sources"][0][
                "error"
            ]

            file = f'name = "{name}"\nfocus = "Else"\nsources = ["{site.url}"]\nschedule = "0 9 * * 1"'
            assert "has a schedule: every Monday at 09:00" in client.post(new, data={"file": file}).text
            again = {"file": file, "meant": "schedule"}
            assert "already a schedule" in unescape(client.post(new, data=again).text)
            assert (
                "every Monday" in client.post(new, data=again | {"replace": "1"}, follow_redirects=True).text
            )
            assert len(stack.json("list", name)) == 1
        finally:
            client.post(f"{inbox.root}/schedules/{name}", data={"action": "remove"})
    assert client.get(f"{inbox.root}/schedules/{name}").status_code == 404
