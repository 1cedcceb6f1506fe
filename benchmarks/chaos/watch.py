"""The person who answers every gate at once, and who notes each time that a run stood still."""

import time
from collections import defaultdict
from contextlib import suppress
from threading import Event, Thread

from sqlalchemy.exc import OperationalError
from temporalio.service import RPCError

from loopwright.domain.core.activity_types import RESUME
from loopwright.store import runs
from tests.support.stack import eventually

# Not `runs.finished`, which is set before the documents are written and the outcome is published.
PROGRESS = """
    SELECT id, CAST(status AS json) ->> 'outcome', usd_spent > usd_limit + 1e-9, updated_at,
        (SELECT count(*) FROM fences JOIN journal ON conversation = name WHERE fences.run = key)
    FROM runs LEFT JOIN publications ON run = key WHERE id = ANY(:ids)
"""


class Watch:
    def __init__(self, cluster):
        self.jobs, self.needless_gates, self.overspent = {}, [], set()
        self.moved = {}  # when each open run last saved its state or added to a journal
        self.fault = "none"  # the latest
        self.pauses = defaultdict(list)  # in seconds, by the fault that they followed
        self._cluster, self._progress, self._unsent, self.answered = cluster, {}, [], {}
        self._to_cancel = []
        self._closing, self._thread = Event(), Thread(target=self._keep_watching)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._thread.join()

    def begin(self, name, job):
        self.jobs[name], self.moved[name] = job, time.monotonic()
        self._unsent.append(name)

    def cancel_and_resume(self, name):
        self._to_cancel.append(name)
        eventually(lambda: not self._to_cancel)

    def all_moved_since(self, moment):
        return all(last > moment for last in list(self.moved.values()))

    def _keep_watching(self):
        while not self._closing.wait(0.15):
            with suppress(OperationalError, RPCError):
                self._send_jobs()
                self._cancel_and_resume()
                self._note_progress()
                self._answer_gates()

    def _send_jobs(self):
        while self._unsent:
            name = self._unsent[0]
            workflow, fields, *_ = self.jobs[name]
            goal = {} if workflow == "Brief" else {"goal": f"Do {name}"}
            self._cluster.begin(workflow, fields | goal, run_id=name)
            self._unsent.pop(0)

    def _cancel_and_resume(self):
        cluster = self._cluster
        for name in list(self._to_cancel):
            cluster.call(cluster.handle(name).cancel())
            eventually(lambda name=name: cluster.call(cluster.handle(name).describe()).close_time)
            run = cluster.begin(self.jobs[name].workflow, RESUME, run_id=name)
            eventually(lambda run=run: run.state.resumed)
            self._to_cancel.remove(name)

    def _note_progress(self):
        for name, outcome, is_overspent, *progress in self._cluster.sql(PROGRESS, ids=list(self.moved)):
            if is_overspent:
                self.overspent.add(name)
            if progress != self._progress.get(name):
                now = time.monotonic()
                self.pauses[self.fault].append(now - self.moved[name])
                self._progress[name], self.moved[name] = progress, now
            if outcome:
                del self.moved[name]

    def _answer_gates(self):
        for run in self._cluster.store.read_now(runs.recent, only_open=True):
            name = run.status.id
            for gate in (each for each in run.status.gates if each.id not in self.answered):
                if _is_needless(gate, name):
                    self.needless_gates.append(f"{name} needed a person: {gate.question} {gate.facts}")
                choice = self.jobs[name].route if gate.kind == "deliver" else None
                answer = self._cluster.handle(name).signal("approve", {"gate": gate.id, "choice": choice})
                self._cluster.call(answer)
                self.answered[gate.id] = gate.kind


def _is_needless(gate, job):
    if gate.kind == "question":  # only a person can say whether an approved command that was cut off ran
        return "never repeated unasked" not in gate.question
    return gate.kind in ("blocked", "escalation") or (gate.kind == "budget" and "frugal" not in job)
