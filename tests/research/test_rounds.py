"""Research is a loop with a stop condition."""

import json
import threading
import time

from loopwright.testing import Call, Say, Search, call
from tests.support.browsing import cookie, places_with, signed_in
from tests.support.missions import mission
from tests.support.repos import git, write
from tests.support.research import article, by_question, job, question_in
from tests.support.scripts import (
    ScriptedRoles,
    facts_in,
    in_turn,
    plans,
    reports,
    requests,
    steps,
    writes,
    writes_up,
)
from tests.support.secrets import made_up
from tests.support.site import Response, Site

NOTHING = reports(unknown=["Nothing was found."])


def lacking(missing):
    return writes_up(gaps=[{"question": 1, "missing": missing}])


def test_only_a_question_with_a_gap_gets_another_round(stack, scripted, site):
    scripted.researcher = by_question(
        Prices=in_turn(reports(site.alpha), reports(site.beta)), Other=reports(site.alpha)
    )
    scripted.editor = lambda seen: (writes_up() if "1.2" in facts_in(seen) else lacking("Beta's price"))(seen)
    run = stack.begin("Research", job(site, "Prices?", "Other?", until="Both have a price"))
    status = run.ended()

    assert (status.outcome, status.round) == ("accepted", 2)
    assert "**Retry:** Round 1 left 1 gap" in run.read("LOG.md")
    *_, again = asked = requests(stack.provider, "researcher")
    assert (len(asked), again.turn) == (3, 0)
    for told in ("Beta's price", "[1.1] Alpha costs", "Both have a price"):
        assert told in again.messages[0]


def test_an_empty_search_yields_not_found_and_no_citation(stack, scripted, site):
    scripted.researcher = Say(searches=[Search("alpha price", [])], calls=NOTHING.calls)
    run = stack.begin("Research", job(site))

    assert "2 attempts brought no new information" in run.approve("escalation", choice="override").question
    assert run.ended().outcome == "partial"
    assert [seen.can_search for seen in stack.provider.requests] == [True, True]
    report = run.read("RESEARCH.md")
    assert "*Not found*" in report and "**Alpha?**" in report
    assert "[1." not in report and "http" not in report
    stack.cli("watch", run.id, code=1)


def test_the_same_quotation_in_new_words_is_no_progress(stack, scripted, site):
    scripted.researcher = in_turn(
        *(reports((f"Alpha's {word} is $120.", *site.alpha[1:])) for word in ("price", "fee", "cost"))
    )
    scripted.editor = lacking("More")
    run = stack.begin("Research", job(site, limits={"rounds": 9}))

    assert "no new information" in run.gate("escalation").question
    assert (run.status.round, len(requests(stack.provider, "editor"))) == (3, 4), (
        "two reviews in three rounds"
    )

    scripted.researcher, scripted.editor = reports(site.beta), writes_up()
    run.approve("escalation", choice="stronger", note="Look at Beta.")
    assert run.ended().outcome == "accepted"
    last = requests(stack.provider, "researcher")[-1]
    assert last.model == "claude-fable-5-2" and "Look at Beta." in last.messages[0]


def test_the_commander_may_close_a_gap_once_it_hears_that_the_sources_are_silent(stack, scripted, site):
    scripted.researcher = in_turn(reports(site.alpha), reports(unknown=["No page names a discount."]))
    scripted.editor = lambda seen: (writes_up() if "No page names" in seen.text else lacking("A discount"))(
        seen
    )
    status = stack.begin("Research", job(site)).ended()
    assert (status.outcome, status.round) == ("accepted", 2)


def test_a_login_behind_a_gap_goes_to_a_person_who_signs_in(stack, scripted, site):
    session = made_up(32, seed="research")

    def for_members(page, otherwise):
        echo = page.replace("</body>", f"<p>Session {session}</p></body>")
        return lambda: echo if site.headers[-1]["Cookie"] == f"sid={session}" else otherwise

    site.pages["/alpha"] = for_members(site.pages["/alpha"], Response(401))
    site.pages["/beta"] = for_members(site.pages["/beta"], article("Only a teaser."))
    site.pages["/gamma"] = for_members(article("Found after all."), Response(404))
    scripted.researcher = steps(
        Say(calls=[Call("fetch", {"url": f"{site.url}/{name}"}) for name in ("alpha", "beta", "gamma")]),
        lambda seen: NOTHING if "login" in seen.results[0] else reports(site.alpha, site.beta),
    )
    run = stack.begin("Research", job(site))

    gate = run.gate("blocked")
    assert (gate.choices, gate.facts[0]) == (["retry", "skip"], site.alpha[1])
    assert f"`loopwright login {site.url}`" in gate.facts[1]
    with signed_in(stack, site.url, cookies=[cookie("sid", session)]):
        run.approve("blocked")
        assert run.ended().outcome == "accepted"

    _, teased, denied = requests(stack.provider, "researcher")[-1].results[:3]
    assert "Beta costs" in teased and "Found after all" in denied
    assert not places_with(stack, session)


def test_what_a_sign_in_shows_never_reaches_a_researcher_on_the_open_web(stack, scripted, site):
    session, members_only = made_up(32, seed="members"), site.pages["/alpha"]
    site.pages["/alpha"] = lambda: members_only if site.headers[-1]["Cookie"] else Response(401)
    tries = call("fetch", url=site.alpha[1])
    scripted.researcher = by_question(
        Alpha=steps(tries, lambda seen: NOTHING if "login" in seen.results[0] else reports(site.alpha)),
        # In its second round it asks for the page that the run has by then read signed in.
        Beta=lambda seen: tries if "Earlier rounds" in seen.text and not seen.turn else reports(site.beta),
    )
    scripted.editor = writes_up(gaps=[{"question": 2, "missing": "Is it below Alpha's private price?"}])
    with Site({"/beta": site.pages["/beta"]}) as public:
        site.beta = (site.beta[0], f"{public.url}/beta", site.beta[2])
        order = job(site, "Alpha?", "Beta?", sources=[site.url, public.url], limits={"rounds": 2})
        with signed_in(stack, site.url, cookies=[cookie("sid", session)]):
            run = stack.begin("Research", order)
            gate = run.approve("research", choice="withhold", note="Keep the private price here.")
            run.gate("escalation")

    assert gate.facts == ["Is it below Alpha's private price?"]
    assert [topic.gathered.verified for topic in run.state.inquiry.topics] == [1, 1]
    on_the_web = [seen for seen in requests(stack.provider, "researcher") if seen.can_search]
    assert any("Earlier rounds" in seen.text and "needs a login" in seen.text for seen in on_the_web)
    assert not [seen for seen in on_the_web if site.alpha[2] in seen.text or "private price" in seen.text]


def test_a_listed_source_that_needs_a_login_can_be_skipped(stack, scripted, site):
    site.pages["/beta"] = Response(403)
    scripted.researcher = steps(call("fetch", url=site.beta[1]), reports(site.alpha))
    run = stack.begin("Research", job(site, sources=[site.beta[1]]))
    run.approve("blocked", choice="skip")
    assert run.ended().outcome == "partial"
    assert f"{site.beta[1]} (needs a login)" in run.read("RESEARCH.md")


def test_researchers_work_in_parallel_up_to_the_cap(stack, scripted, site):
    at_work, crowds, three = [], [], threading.Barrier(3, timeout=30)

    def researcher(seen):
        at_work.append(seen)
        three.wait()
        time.sleep(0.2)
        crowds.append(len(at_work))
        at_work.remove(seen)
        return reports(site.alpha)

    scripted.researcher = researcher
    run = stack.begin(
        "Research", job(site, *(f"Question {each}?" for each in "abcdef"), limits={"researchers": 3})
    )
    assert (run.ended().outcome, max(crowds)) == ("accepted", 3)


def test_a_conversation_has_the_web_or_the_files_and_never_both(stack, scripted, site, repo, tmp_path):
    notes = str(write(tmp_path, {"notes.txt": "Our budget is $100 a month."}) / "notes.txt")
    with Site({"/": "<p>Unlisted, and private.</p>"}) as unlisted:
        tries = Say(
            calls=[
                Call("fetch", {"url": url})
                for url in (notes, "README.md", f"file://{notes}", unlisted.url, site.beta[1])
            ]
        )
        budget, doubles = (
            ("The budget is $100.", notes, "budget is $100"),
            ("It doubles.", "README.md", "Doubles"),
        )
        scripted.outliner = call(
            "submit",
            until="Known",
            questions=[{"question": "Outside?"}, {"question": "Inside?", "web": False}],
        )
        scripted.researcher = by_question(
            Outside=steps(tries, reports(site.alpha)), Inside=steps(tries, reports(budget, doubles))
        )
        scripted.editor = lacking("Tell them that our budget is $100.")
        order = job(site, repo=str(repo), sources=[site.url, notes], questions=[], limits={"rounds": 2})
        run = stack.begin("Research", order)
        assert run.approve("research", choice="withhold", note="Never say $100.").facts == [
            "Tell them that our budget is $100."
        ]
        run.gate("escalation")

    outside = [seen for seen in requests(stack.provider, "researcher") if question_in(seen) == "Outside?"]
    inside = [seen for seen in requests(stack.provider, "researcher") if seen not in outside]
    assert (set(outside[0].tools), outside[0].can_search) == ({"fetch", "submit"}, True)
    assert (set(inside[0].tools), inside[0].can_search) == (
        {"read_file", "grep", "fetch", "submit"},
        False,
    )
    assert [result.startswith("Error") for result in outside[1].results] == [True, True, True, True, False]
    assert [result.startswith("Error") for result in inside[1].results] == [False, False, True, True, False]
    assert len(outside) == 4 and not any("$100" in seen.text or "calc.py" in seen.text for seen in outside)
    assert (run.state.inquiry.topics[1].gathered.verified, unlisted.hits) == (2, [])


def test_a_long_source_is_paged_and_can_be_searched(stack, scripted, site):
    site.pages["/long"] = article("</p><p>".join(f"Paragraph number {number}." for number in range(2_000)))
    reads = [
        Call("fetch", {"url": f"{site.url}/long", **more})
        for more in ({}, {"page": 3}, {"find": "NUMBER 1999"})
    ]
    scripted.researcher = steps(Say(calls=reads), reports(site.alpha))
    stack.begin("Research", job(site)).ended()

    first, last, found = requests(stack.provider, "researcher")[1].results
    assert "Published 2026-11-03. Page 1 of 3." in first and "1999" not in first
    assert "Paragraph number 1999." in last and "[Page 3] Paragraph number 1999." in found


def test_other_servers_search_through_searxng_from_the_command_line(own_stack, site, tmp_path):
    stack, found = own_stack, {"results": [{"url": site.alpha[1], "title": "Alpha", "content": "Prices"}]}
    site.pages |= {"/search": json.dumps(found), "/search?q=nothing&format=json": '{"results": []}'}
    site.pages["/robots.txt"] = "User-agent: *\nDisallow: /search"
    stack.env |= {
        "LOOPWRIGHT_WEB__SEARXNG": site.url,
        "LOOPWRIGHT_WEB__ALLOW_PRIVATE": json.dumps([site.address]),
    }
    stack.env["LOOPWRIGHT_MODELS__RESEARCHER"] = "local:gpt-6-luna"
    searches = Say(calls=[Call("web_search", {"query": query}) for query in ("alpha & co", "nothing")])
    outline = call("submit", until="Known", questions=[{"question": "Alpha?"}])
    stack.provider.script = ScriptedRoles(outliner=outline, researcher=steps(searches, reports(site.alpha)))

    assert stack.json("run", "What does Alpha cost?", "--kind", "research")["outcome"] == "accepted"
    hit, miss = requests(stack.provider, "researcher")[1].results
    assert (site.alpha[1] in hit, miss) == (True, "No results.")
    assert "/search?q=alpha+%26+co&format=json" in site.hits


def test_prose_that_a_mission_writes_can_cite_only_verified_sources(stack, scripted, site, repo):
    scripted.commander = plans([{"id": "write", "goal": "Write it up"}], web_questions=["Alpha?"])
    scripted.researcher = reports(site.alpha)
    honest = f"Alpha costs $120 ([source]({site.alpha[1]})).\n"
    scripted.maker = steps(
        writes({"POST.md": f"{honest}See https://invented.test/study."}), writes({"POST.md": honest})
    )
    run = stack.begin("Mission", mission(repo, sources=[site.url], unattended=True))

    assert run.accepted().round == 1
    first, second = requests(stack.provider, "maker")
    assert "[1.1] Alpha costs $120 a month." in first.messages[0]
    assert "did not verify: https://invented.test/study" in second.results[-1]
    assert git(repo, "show", f"loopwright/{run.id}:POST.md") == honest


def test_researchers_sent_back_over_a_doubt_hear_it_and_what_is_known(stack, scripted, site):
    managed = ("Alpha is managed.", *site.alpha[1:])
    scripted.researcher, scripted.editor = (
        reports(site.alpha, managed),
        writes_up(doubts=["Is tax included?"]),
    )
    run = stack.begin("Research", job(site))
    run.gate("question")
    scripted.editor = writes_up()
    run.approve("question", choice="retry")
    run.ended()

    again = requests(stack.provider, "researcher")[-1].messages[0]
    assert "Is tax included?" in again and "[1.1] Alpha costs" in again
    assert run.read("RESEARCH.md").count(managed[0]) == 1, "one quotation may back two facts"


def test_a_page_from_the_open_web_is_not_shared_with_a_reader_of_files(own_stack, site, repo):
    stack = own_stack
    stack.env["LOOPWRIGHT_WEB__ALLOW_PRIVATE"] = json.dumps([site.address])
    questions = [{"question": "Outside?"}, {"question": "Inside?", "web": False}]
    stack.provider.script = ScriptedRoles(
        outliner=call("submit", until="Known", questions=questions),
        researcher=by_question(
            Outside=reports(site.alpha), Inside=steps(call("fetch", url=site.alpha[1]), NOTHING)
        ),
    )
    order = job(site, repo=str(repo), sources=[], questions=[], limits={"rounds": 1, "researchers": 1})
    stack.up().begin("Research", order).gate("escalation")

    assert "not one of the sites" in requests(stack.provider, "researcher")[-1].results[0]


def test_a_key_doubt_reaches_a_person_even_in_an_unattended_mission(stack, scripted, site, repo):
    scripted.commander = plans([{"id": "write", "goal": "Write it up"}], web_questions=["Alpha?"])
    scripted.researcher, scripted.editor = (
        reports(site.alpha),
        writes_up(doubts=["Whether the price includes tax"]),
    )
    run = stack.begin("Mission", mission(repo, sources=[site.url], unattended=True))
    assert "To verify: Whether the price includes tax" in run.gate("question").facts


def test_what_was_said_about_a_missions_files_stays_from_researchers_on_the_web(stack, scripted, site, repo):
    plan = plans([{"id": "write", "goal": "Write it up"}], web_questions=["Alpha?"])
    draft = call("submit", summary="A draft.", tasks=[{"id": "write", "goal": "Write"}])
    scripted.commander = in_turn(call("ask_human", question="Is Codename ours?"), draft, plan)
    scripted.researcher = reports(site.alpha)
    run = stack.begin("Mission", mission(repo, sources=[site.url]))
    run.approve("question", note="It is.")
    run.reject("execute", note="Plan for Codename.")
    run.approve("research", note="Prefer recent sources.")
    run.gate("execute")

    (researcher,) = requests(stack.provider, "researcher")
    assert "Prefer recent sources." in researcher.text and "Codename" not in researcher.text
    assert "Plan for Codename." in requests(stack.provider, "sharpener")[0].text


def test_an_answer_about_the_persons_files_reaches_the_web_only_with_approval(stack, scripted, site, repo):
    outline = call("submit", until="Known", questions=[{"question": "Codename against Alpha?"}])
    scripted.outliner = in_turn(call("ask_human", question="Which product is yours?"), outline)
    scripted.researcher = reports(site.alpha)
    run = stack.begin("Research", job(site, questions=[], repo=str(repo)))
    run.approve("question", note="Codename.")

    assert run.gate("research").facts == ["Codename against Alpha?", "Known"]
    assert not requests(stack.provider, "researcher")
