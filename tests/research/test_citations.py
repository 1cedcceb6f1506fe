"""Nothing stands as fact unless the engine found its quotation in a source that it read itself."""

import re

import pytest

from loopwright.domain.research.findings import Finding, without_urls
from loopwright.domain.research.report import Synthesis
from loopwright.testing import Say, call
from tests.support.documents import docx, xlsx
from tests.support.repos import write
from tests.support.research import article, by_question, job, said, section
from tests.support.scripts import WIRE_FORMATS, in_turn, reports, requests, steps, supports_all_but, writes_up
from tests.support.site import redirect


@pytest.mark.parametrize("model", WIRE_FORMATS)
def test_a_report_is_ready_for_an_editor(stack, scripted, site, tmp_path, model):
    yearly = {"claim": "Alpha costs $1,440 a year.", "formula": "120 * 12", "inputs": [1]}
    rows = ("Alpha holds up to 50M rows.", site.alpha[1], 'up to ５０００万 rows,\nand is "fully managed"')
    scripted.researcher = by_question(
        Alpha=steps(call("fetch", url=site.alpha[1]), reports(site.alpha, rows, derived=[yearly])),
        Beta=steps(
            call("fetch", url=f"{site.alpha[1]}#top"), reports(site.beta, site.alpha, unknown=["Beta's size"])
        ),
    )

    table = {
        "columns": ["Price", "Rows"],
        "rows": [
            {"label": "Alpha", "cells": [said("$1,440 a year", "1.3"), said("50M", "1.2")]},
            {"label": "Beta", "cells": [said("$90 a month", "2.1"), None]},
        ],
    }
    answer, clash = said("Beta is cheaper.", "2.1", "1.1"), said("The two differ.", "1.1", "2.1")
    scripted.editor = writes_up(answer=[answer], table=table, duplicates=["2.2"], contradictions=[clash])
    (tmp_path / "RESEARCH.md").write_text("An earlier report.")
    models = dict.fromkeys(("commander", "researcher", "verifier"), model)
    billed = stack.provider.billed_usd
    run = stack.begin("Research", job(site, "Alpha?", "Beta?", output=str(tmp_path), models=models))
    status = run.ended()

    assert (status.outcome, status.summary.partition(" The")[0]) == ("accepted", "Beta is cheaper.")
    assert (tmp_path / "RESEARCH.md").read_text() == "An earlier report."
    report = (tmp_path / "RESEARCH-2.md").read_text()
    assert re.findall("^## (.*)", report, re.M) == [
        "Answer",
        "Comparison",
        "Findings",
        "Contradictions",
        "Still unknown",
        "Sources",
    ]
    assert section(report, "Answer") == "Beta is cheaper. [1.1][2.1]"
    assert section(report, "Comparison").splitlines()[2:] == [
        "| Alpha | $1,440 a year [2.1] (derived) | 50M [2.2] |",
        "| Beta | $90 a month [1.1] | *Not found* |",
    ]
    assert r"- Alpha costs $1,440 a year. [2.1] (derived: 120 \* 12 = 1,440)" in report
    assert section(report, "Findings").count("Alpha costs $120") == 1
    first, _, second, *passages = section(report, "Sources").splitlines()
    assert [each.split()[1] for each in passages] == ["[2.1]", "[2.2]"]
    assert first.startswith(f"1. Pricing <{site.url}/beta> (published 2026-12-01; retrieved 20")
    assert "fetched again and confirmed" in second
    assert "Beta costs $90 a month. [1.1]" in run.read("research/02.md")
    assert sorted(site.hits) == ["/alpha", "/alpha", "/beta", "/robots.txt"], "each once, and one spot check"
    assert status.cost_usd == pytest.approx(stack.provider.billed_usd - billed)


def test_cells_and_documents_are_cited_alike_from_a_folder_a_list_and_the_web(
    stack, scripted, site, tmp_path
):
    offer = docx("<p><r><t>Gamma costs $7. Last updated October 2026</t></r></p>")
    folder = write(tmp_path / "folder", {"offer.docx": offer, "seats.csv": "Vendor,Price,Seats\nAcme,49,120"})
    listed = (
        write(tmp_path, {"sales.xlsx": xlsx(["$ in millions"], ["Firm", "Sales"], ["Acme", 4512])})
        / "sales.xlsx"
    )
    rows = "".join(f"Plan {number};{number},50;EUR\n" for number in range(1000))
    site.pages["/plans.csv"] = f"Name;Price;Currency\n{rows}"
    plans = f"{site.url}/plans.csv"
    cited = [
        {"claim": "Gamma costs $7.", "url": "offer.docx", "quote": "Gamma costs $7."},
        {"claim": "Acme has 120 seats.", "url": "seats.csv", "quote": "Acme,49,120"},
        {
            "claim": "Acme sold $4,512 million.",
            "url": str(listed),
            "quote": "| Acme | 4512 |",
            "column": "Sales",
        },
        {"claim": "Plan 999 costs €999.50.", "url": plans, "quote": "| Plan 999 | 999,50 | EUR |"},
    ]
    derived = [{"claim": "That is $376 million a month.", "formula": "4512000000 / 12", "inputs": [3]}]
    scripted.outliner = call("submit", until="Known", questions=[{"question": "Inside?", "web": False}])
    scripted.researcher = steps(
        call("read_file", path="offer.docx"),
        call("fetch", url=plans, page=2),
        call("fetch", url=plans, find="Plan 999"),
        call("submit", findings=cited, derived=derived, language="en"),
    )
    run = stack.begin(
        "Research", job(site, repo=str(folder), sources=[site.url, str(listed)]) | {"questions": []}
    )
    run.ended()

    document, page, found = requests(stack.provider, "researcher")[-1].results
    assert "Gamma costs $7." in document
    assert all("| Name | Price | Currency |" in each for each in (page, found))
    report = run.read("RESEARCH.md")
    assert "To verify" not in report and "$376 million a month" in report
    assert "updated 2026-10" in report and "Acme · Seats: 120" in report
    assert "Acme · Sales: 4512 [$ in millions]" in requests(stack.provider, "auditor")[0].text


def test_a_failed_check_goes_back_once_and_then_under_to_verify(stack, scripted, site):
    alpha = site.alpha[1]
    wrong = {
        "not found in its source as stated": ("Alpha costs $130.", alpha, "Alpha costs $130 a month."),
        "not found in": ("Beta costs $90, says Alpha.", alpha, site.beta[2]),
        "as stated": ("Alpha costs $12 a month.", alpha, site.alpha[2]),
        "could not be read": (f"See {site.url}/invented for more.", f"{site.url}/invented", "Alpha is free."),
        "does not support it": ("Alpha is the best.", alpha, site.alpha[2]),
    }
    derived = [
        {"claim": "Alpha costs $1,500 a year.", "formula": "120 * 12", "inputs": [1]},
        {"claim": "Alpha costs $1,560 a year.", "formula": "130 * 12", "inputs": [2]},
    ]
    scripted.researcher, scripted.auditor = (
        reports(site.alpha, *wrong.values(), derived=derived),
        supports_all_but("1.6"),
    )
    run = stack.begin("Research", job(site))
    run.ended()

    report = run.read("RESEARCH.md")
    assert len(requests(stack.provider, "researcher")) == 2
    assert section(report, "Findings").splitlines()[2:] == ["- Alpha costs $120 a month. [1.1]"]
    listed = section(report, "To verify").splitlines()
    assert len(listed) == 7 and all(why in line for why, line in zip(wrong, listed, strict=False))
    assert "invented" not in report + run.read("research/01.md")
    assert site.hits.count("/invented") == 1
    assert "**Failure:** The reader rejects 1 finding of question 1." in run.read("LOG.md")
    assert [each["verified"] for each in stack.json("show", run.id)["findings"]] == [True] + [False] * 7
    (audit,) = requests(stack.provider, "auditor")
    assert "See the findings" not in audit.text and "holds up to 5000万 rows" in audit.text


@pytest.mark.parametrize(
    ("report", "reason"),
    [
        (
            {"answer": [{"text": "See https://invented.example/x", "findings": ["1.1"]}]},
            "cannot be published",
        ),
        ({"doubts": ["Ask www.invented.example"]}, "no verified finding comes from"),
        ({"answer": [{"text": "Alpha is the best.", "findings": ["1.2"]}]}, "only verified findings"),
        ({"answer": [{"text": "Alpha costs $99.", "findings": ["1.1"]}]}, "figures that its findings lack"),
        ({"answer": [{"text": "Alpha is fine.", "findings": []}]}, "must not be empty"),
    ],
)
def test_what_the_writer_makes_up_cannot_be_published(stack, scripted, site, tmp_path, report, reason):
    scripted.researcher = reports(site.alpha, ("Alpha is the best.", *site.alpha[1:]))
    scripted.auditor, scripted.editor = supports_all_but("1.2"), writes_up(**report)
    run = stack.begin("Research", job(site, output=str(tmp_path)))

    assert reason in run.gate("blocked").question
    assert list(tmp_path.iterdir()) == []
    assert section(run.read("RESEARCH.md"), "Answer") == "*Not found*"


def test_a_key_fact_that_is_gone_when_fetched_again_is_withdrawn_and_goes_to_a_person(stack, scripted, site):
    def after_a_price_rise(seen):
        site.pages["/alpha"] = article("Alpha costs $150 a month.")
        return Say(calls=[*call("recheck", finding="1.1").calls, *citing("1.2").calls])

    def citing(name):
        return call("submit", answer=[{"text": "That one.", "findings": [name]}])

    scripted.researcher = reports(site.alpha, site.beta)
    scripted.editor = steps(after_a_price_rise, citing("1.1"), citing("1.2"))
    run = stack.begin("Research", job(site))

    assert "no longer stands" in run.approve("question").facts[-1]
    assert run.ended().outcome == "partial"
    _, unread, refused = requests(stack.provider, "editor")[-1].results
    assert "read the result of `recheck`" in unread and "only verified findings" in refused
    assert "(no longer in its source" in section(run.read("RESEARCH.md"), "To verify")
    assert "Alpha costs" not in section(run.read("RESEARCH.md"), "Findings")


def test_findings_that_nobody_could_judge_are_not_facts(stack, scripted, site):
    scripted.researcher, scripted.auditor = reports(site.alpha), Say("No.", stop="refused")
    run = stack.begin("Research", job(site, limits={"rounds": 1}))
    assert "could not be judged" in run.gate("escalation").facts[-1]
    assert "(not confirmed" in section(run.read("RESEARCH.md"), "To verify")


def test_the_report_is_in_the_language_of_the_goal_and_a_page_stays_text(stack, scripted, site):
    words = "甲的价格是每月120元。&lt;script&gt;x&lt;/script&gt; [点我](javascript:x)"
    site.pages["/甲"] = site.pages["/%E7%94%B2"] = f'<meta charset="gbk"><p>{words}</p>'.encode("gbk")
    quote = "每月120元。<script>x</script> [点我](javascript:x)"
    scripted.researcher = in_turn(reports(("甲每月120元。", f"{site.url}/甲", quote)))
    run = stack.begin("Research", job(site, goal="选择一个数据库"))
    run.ended()

    report = run.read("RESEARCH.md")
    assert section(report, "结论") == "甲每月120元。 [1.1]"
    assert r"\<script>x\</script> \[点我\](javascript:x)" in section(report, "来源")


def test_a_page_that_has_changed_backs_its_old_words_for_nobody(stack, scripted, site):
    risen = ("Alpha costs $150 a month.", site.alpha[1], "Alpha costs $150 a month.")

    def after_a_price_rise(seen):
        site.pages["/alpha"] = article(risen[2])
        return call("recheck", finding="1.1")

    scripted.researcher = by_question(
        Alpha=lambda seen: reports(site.alpha, risen) if "Earlier" in seen.text else reports(site.alpha),
        Again=reports(("Alpha's fee is $120.", site.alpha[1], "costs $120"), site.beta),
    )
    scripted.editor = in_turn(
        after_a_price_rise, call("submit", answer=[], gaps=[{"question": 1, "missing": "Price"}]), writes_up()
    )
    run = stack.begin("Research", job(site, "Alpha?", "Again?"))
    run.ended()

    findings = section(run.read("RESEARCH.md"), "Findings")
    assert "$150" in findings and "$120" not in findings


def test_the_commander_cannot_vouch_for_an_address_or_a_figure_by_asking_about_it(stack, scripted, site):
    site.pages["/guessed"] = redirect("/alpha")
    question = f"What do 37 seats cost, by {site.url}/invented"
    scripted.outliner = call("submit", until="Known", questions=[{"question": question}])
    scripted.researcher = reports(
        (f"Alpha is managed, says {site.url}/guessed", f"{site.url}/guessed", site.alpha[2]),
        derived=[{"claim": "The team pays $4,440.", "formula": "120 * 37", "inputs": [1]}],
        unknown=[f"What {site.url}/invented says", "见https://invented.example/价格"],
    )
    run = stack.begin("Research", job(site) | {"questions": []})
    run.ended()

    report = run.read("RESEARCH.md")
    assert "invented" not in report and "guessed" not in report
    assert "$4,440" in section(report, "To verify")


@pytest.mark.parametrize(
    "text",
    ["见https://no.test/x", "见www.no.test", "_https://no.test/x_", "(https://ok.test),https://no.test"],
)
def test_an_address_is_noticed_whatever_it_touches(text):
    assert "no.test" not in without_urls(text, ["https://ok.test"])


@pytest.mark.parametrize(
    ("row", "column", "faults"),
    [("Alpha ($99)", "Price", 1), ("Alpha", "At 5 TB", 1), ("Alpha 2", "Price", 0)],
)
def test_a_table_s_labels_hold_no_figure_of_their_own(row, column, faults):
    facts = {"1.1": Finding(id="1.1", claim="Alpha 2 costs $120.")}
    table = {"columns": [column], "rows": [{"label": row, "cells": [None]}]}
    report = Synthesis(answer=[{"text": "Alpha.", "findings": ["1.1"]}], table=table)
    assert len(list(report.faults(facts, "", 1))) == faults


@pytest.mark.parametrize(
    ("cited", "sound", "refused"),
    [
        (
            "d1",
            [
                "4,919 元",
                "4919.5 元",
                "4,919.475 元",
                "约 4,900 元",
                "约 5000 元",
                "0.49 万元",
                "about CNY 4,920",
            ],
            [
                "4,918 元",
                "4,900 元",
                "约 4,800 元",
                "4,919 美元",
                "4,919 万元",
                "4,919%",
                "-4,919 元",
                "0 万元",
            ],
        ),
        ("d2", ["便宜 19%", "便宜约 18.7%"], ["便宜 18%", "便宜 0.19%", "便宜 19 元", "约 20%"]),
        ("1.1", ["6.5593 元"], ["约 6.56 元"]),
    ],
)
def test_a_statement_may_round_a_derived_figure_and_no_other(cited, sound, refused):
    facts = {
        "1.1": Finding(id="1.1", claim="汇率为 6.5593 元。"),
        "d1": Finding(id="d1", claim="月费用约 4,919.48 元。", formula="750 * 6.5593"),
        "d2": Finding(id="d2", claim="甲比乙便宜 18.72%。", formula="(447.02 - 550) / 550"),
    }

    def is_refused(text):
        report = Synthesis(answer=[{"text": text, "findings": [cited]}], language="zh")
        return any(report.faults(facts, "", 1))

    assert list(filter(is_refused, [*sound, *refused])) == refused
