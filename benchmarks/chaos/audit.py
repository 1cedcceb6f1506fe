"""What must hold once the storm is over. Each promise lists the ways in which it was broken."""

from collections import Counter

from benchmarks.chaos.models import SERIAL
from loopwright.store import runs

SMALL_SHARE = "Unconfirmed spend under a quarter of settled spend"
MISCOUNTED = """
    SELECT runs.id, usd_spent, sum(usd) FROM runs JOIN ledger ON run = key
    GROUP BY key HAVING abs(usd_spent - sum(usd)) > 1e-9
"""
ABANDONED = """
    SELECT runs.id, text FROM runs JOIN events ON run = key WHERE text LIKE 'The % gave no result: %'
"""


def audit(cluster, watch, models):
    statuses = {run.status.id: run.status for run in cluster.store.read_now(runs.recent)}
    accepted = {name for name, status in statuses.items() if status.outcome == "accepted"}
    unfinished = [
        f"{name}: {statuses[name].headline if name in statuses else 'never began'}"
        for name in watch.jobs.keys() - accepted
    ]
    return {
        "No run lost or wedged": unfinished + cluster.provider.violations,
        "No needless gate opened by a fault": watch.needless_gates,
        "No agent abandoned": [f"{name}: {entry}" for name, entry in cluster.sql(ABANDONED)],
        "No recorded reply requested again": _asked_again(cluster, models),
        "No delivery or approved action repeated": [
            f"{name}: {flaw}" for name in accepted for flaw in watch.jobs[name].flaws(name in models.cut_off)
        ],
        "No budget exceeded": sorted(watch.overspent),
        "The ledger equals the bill, apart from unconfirmed calls": _discrepancies(cluster),
        SMALL_SHARE: _too_much_unconfirmed(cluster),
    }


def _too_much_unconfirmed(cluster):
    usd = Counter(dict(cluster.sql("SELECT state, sum(usd) FROM ledger GROUP BY state")))
    share = usd["unconfirmed"] / usd["settled"]
    return [f"it is {share:.0%}"] if share >= 0.25 else []


def _asked_again(cluster, models):
    journal = "\n".join(entry for (entry,) in cluster.sql("SELECT entry FROM journal"))
    recorded = set(map(int, SERIAL.findall(journal)))
    assert recorded, "no reply was recognised in the journal"
    return [
        f"reply {serial} was recorded, and requested again as {repeats[-1]}"
        for repeats in models.asked.values()
        for serial in recorded.intersection(repeats[:-1])
    ]


def _discrepancies(cluster):
    """Call by call: each settled one was billed just so, and unconfirmed spend covers the other bills."""
    billed = Counter(
        (each.usage.input, each.usage.cache_read, each.usage.output, round(each.usd, 9))
        for each in cluster.provider.bills
    )
    rows = cluster.sql("SELECT state, input, cache_read, output, usd FROM ledger")
    settled = Counter((*tokens, round(usd, 9)) for state, *tokens, usd in rows if state == "settled")
    unconfirmed = [row.usd for row in rows if row.state == "unconfirmed"]
    lost = [usd for *_, usd in (billed - settled).elements()]
    is_covered = len(lost) <= len(unconfirmed) and sum(lost) <= sum(unconfirmed)
    return [
        *(f"settled but not billed: {call}" for call in settled - billed),
        *([] if is_covered else [f"billed but not in the ledger: {lost}"]),
        *(f"still reserved: {row}" for row in rows if row.state == "reserved"),
        *(f"the run's total is not its calls': {row}" for row in cluster.sql(MISCOUNTED)),
    ]
