"""The browser, in real Chromium: the example, the workspace's own app, and what is refused."""

import re
import runpy
import sys
import threading
from pathlib import Path

import psutil
import pytest

from activities.agent.yielding import TURNS_AN_ACTIVITY
from loopwright.testing import call
from tests.support.browsing import browses, clicks, opens
from tests.support.needs import needs, needs_chromium
from tests.support.repos import FIXED, job, write
from tests.support.scripts import DONE, ScriptedRoles, requests, steps, verdict, writes
from tests.support.secrets import github_token
from tests.support.stack import RunHandle, eventually
from worker.supervisor import processes

EXAMPLE = Path(__file__).parents[2] / "examples/browser"
TYPE = {"action": "type", "target": 'role=textbox[name="Phone"]', "text": "555-0199"}
SAVE = {"action": "click", "target": 'role=button[name="Save"]'}


SOCKETS = """
import sys
from websockets.sync.server import serve

PAGE = '''<body><script>
new WebSocket('%s'.replace('http', 'ws')).onclose = () => {
    const own = new WebSocket(`ws://${location.host}/socket`, 'hmr');
    own.onopen = () => own.send('hello');
    own.onmessage = ({data}) => document.body.append(data);
};</script>''' % sys.argv[1]

def page(connection, request):
    if request.path != "/socket":
        response = connection.respond(200, PAGE)
        del response.headers["Content-Type"]
        return response

def echo(connection):
    for message in connection:
        connection.send(f"Echo by {connection.subprotocol}: {message}")

serve(echo, "localhost", 8001, process_request=page, subprotocols=["hmr"]).serve_forever()
"""


def leftovers(stack):
    worker = psutil.Process(processes.running(stack.home, "worker").pid)
    return [each for each in worker.children(recursive=True) if re.search("chrom|node|bwrap", each.name())]


def holding(stack, cookie):
    found = stack.files_holding(f"={cookie}", f'"{cookie}"')
    return [file for file in found if file.parent == stack.home or file.parent.name == "held"]


@pytest.fixture
def site():
    with runpy.run_path(str(EXAMPLE / "app.py"))["site"](0) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        server.url = f"http://127.0.0.1:{server.server_port}/customers/7"
        yield server
        server.shutdown()


@needs_chromium
def test_the_example_writes_once_after_its_gate_and_the_verifier_reopens_the_record(
    stack, scripted, site, tmp_path
):
    def cites_what_it_saw(seen):
        screenshot = re.search(r"screenshots/\w+\.png", seen.results[1])[0]
        saved = verdict(seen, "saved", evidence="On file: Ada Park, 555-0199. Revision 2.")
        return call("submit", verdicts=[saved, verdict(seen, "goal", evidence=screenshot)])

    scripted.maker = steps(
        browses(opens(site.url), TYPE, SAVE), writes({"CHANGES.md": "Customer 7: phone.\n"})
    )
    scripted.verifier = steps(browses(opens(site.url), {"action": "screenshot"}, SAVE), cites_what_it_saw)
    write(tmp_path, {"job.toml": (EXAMPLE / "job.toml").read_text().replace("8765", str(site.server_port))})
    stack.cli("run", tmp_path / "job.toml", "--id", "browser-example", "--detach")
    run = RunHandle(stack, "browser-example")

    request, records = run.gate("permission").facts
    assert f"POST {site.url}\n\nname = Ada Park\nphone = 555-0199\n" in request
    assert "Cookie: " in request and "clerk" not in request
    assert records.endswith("Customer 7: phone")
    assert len(site.revisions) == 1
    assert [file.parent.name for file in holding(stack, "clerk")] == ["held"]
    run.approve("permission")
    sent = f"Allowed outside the workspace, and not undone by rejecting the work: POST {site.url}"
    assert sent in run.gate("deliver").facts
    assert holding(stack, "clerk") == []
    folder = Path(run.accepted().folder)
    eventually(lambda: "not undone by rejecting the work: POST" in (folder / "REPORT.md").read_text())

    assert site.revisions[1:] == [{"name": "Ada Park", "phone": "555-0199"}]
    after_gate = requests(stack.provider, "maker")[-1].results[2]
    assert all(words in after_gate for words in ("sent once", "Revision 2"))
    verifier = requests(stack.provider, "verifier")[-1]
    assert "Reopen each one" in verifier.messages[0] and f"POST {site.url}\n" in verifier.messages[0]
    assert "Not sent" in verifier.results[2]
    (seen,) = verifier.images
    assert seen in [file.read_bytes() for file in folder.glob("screenshots/*.png")]


@needs_chromium
def test_the_own_app_needs_no_gate_and_nothing_else_is_reached_or_written(
    stack, scripted, site, repo, tmp_path
):
    needs("bwrap")  # only bubblewrap can run a server
    write(
        repo,
        {
            "app.py": (EXAMPLE / "app.py").read_text(),
            "index.html": "<h1>From a file</h1>",
            "sockets.py": SOCKETS,
        },
    )
    private = write(tmp_path, {"private.txt": "Not for agents"}) / "private.txt"
    temporal = f"http://{processes.running(stack.home, 'server').address}/"
    actions = {
        "From a file": opens("index.html"),
        "not an http or https URL": opens(private.as_uri()),
        "not one of the sites": opens(site.url.replace("127.0.0.1", "localhost")),
        "belongs to Loopwright": opens(temporal),
        "Revision 1": opens("/customers/7", serve="python3 app.py 8000"),
        "555-0199": TYPE,
        "Revision 2": SAVE,
        "localhost:8001": opens("/", serve=f"{sys.executable} sockets.py {site.url}", port=8001),
        "Echo by hmr: hello": clicks("Echo by hmr: hello"),
        "555-0100": opens(site.url),
        "denied": SAVE,
    }
    dawdles = [call("read_file", path="app.py", start=line + 1) for line in range(TURNS_AN_ACTIVITY)]
    first, *others = actions.values()
    scripted.maker = steps(browses(first), *dawdles, browses(*others), writes({"calc.py": FIXED}))
    run = stack.begin("Loop", job(repo, browser=True, sources=[site.url, temporal]))

    run.reject("permission")
    assert "outside the workspace" not in str(run.gate("deliver").facts)
    eventually(lambda: not leftovers(stack))

    first, *results = requests(stack.provider, "maker")[-1].results
    for expected, result in zip(actions, [first, *results[TURNS_AN_ACTIVITY:]], strict=True):
        assert expected in result
    assert len(site.revisions) == 1


@needs_chromium
def test_a_screenshot_does_not_show_a_secret(stack, scripted, repo):
    def page(token, words="Settings"):
        style = "display: block; width: 600px; height: 30px"
        return f'<h1>{words}</h1><p style="{style}">Key: {token}</p><input style="{style}" value="{token}">'

    pages = {
        "a.html": page(github_token(1)),
        "b.html": page(github_token(2)),
        "c.html": page(github_token(2), "Other"),
    }
    write(repo, pages)
    looks = [action for name in pages for action in (opens(name), {"action": "screenshot"})]
    scripted.maker = steps(browses(*looks), writes({"calc.py": FIXED}))
    stack.begin("Loop", job(repo, browser=True)).gate("deliver")

    one, with_another_secret, with_other_words = requests(stack.provider, "maker")[-1].images
    assert one == with_another_secret != with_other_words


def test_a_missing_browser_blocks_the_run_before_any_work(own_stack, repo):
    own_stack.env["LOOPWRIGHT_WEB__BROWSER"] = str(repo / "no-chromium")
    own_stack.provider.script = ScriptedRoles(maker=DONE)
    gate = own_stack.up().begin("Loop", job(repo, browser=True)).gate("blocked")

    assert "Install Chromium" in gate.model_dump_json()
    assert not own_stack.provider.requests
