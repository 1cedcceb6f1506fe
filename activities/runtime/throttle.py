"""One model's cool-down, as a run's calls meet it."""

import random
import time
from datetime import UTC, datetime

from sqlalchemy import Connection

from activities.models.types import Transient
from activities.runtime.context import RunContext
from activities.runtime.failures import ModelDown
from loopwright.domain.agents.cooldown import Cooldown, Setback
from loopwright.domain.agents.models import Model
from loopwright.domain.core.activity_types import Event
from loopwright.store import cooldowns, ledger, runs


class Throttle:
    def __init__(self, run: RunContext, model: Model) -> None:
        self._run, self._model = run, model.without_effort
        # Limits hold for an account and a model, whatever the effort. A new key or address starts afresh.
        self.key = run.catalog.identity(model._replace(effort=None))
        self._has_met_one = False

    def holding_back(self, db: Connection) -> Cooldown | None:
        """The cool-down, if it leaves no place for another call just now."""
        cooldown = self._current(db)
        self._has_met_one = bool(cooldown)
        is_full = cooldown and ledger.in_flight(db, self._model) >= cooldown.places(time.time())
        return cooldown if is_full else None

    def note_failure(self, db: Connection, error: Transient, sent_at: float) -> None:
        earlier = cooldowns.get_locked(db, self.key)
        in_flight, reason = ledger.in_flight(db, self._model), self._run.mask(str(error))
        setback = Setback(error.cause, reason, error.retry_after, sent_at, time.time(), in_flight)
        longest_wait = self._run.settings.outages.longest_wait_seconds
        cooldown = Cooldown.after(setback, earlier, longest_wait, random.random())
        cooldowns.put(db, self.key, cooldown)
        # The id lets one line stand for all that this cool-down holds back in this run.
        text = f"Calls to {self._model} slow down and take turns. {reason}"
        name = f"{self._run.key}/{self._model}/{cooldown.began_at}"
        runs.log(db, self._run.key, [Event(id=name, at=datetime.now(UTC), kind="retry", text=text)])

    def note_reply(self, db: Connection, sent_at: float) -> None:
        """A call that was let in before the last setback says nothing about the limit now."""
        if self._has_met_one and (cooldown := self._current(db)) and sent_at >= cooldown.failed_at:
            cooldowns.put(db, self.key, cooldown.after_a_reply())

    def leave_long_waits_to_the_workflow(self, cooldown: Cooldown | None) -> None:
        options = self._run.settings.outages
        longest_wait, tell_after = options.longest_wait_seconds, options.tell_after_minutes * 60
        if cooldown and (outage := cooldown.outage(self._model, time.time(), longest_wait, tell_after)):
            raise ModelDown(outage)

    def _current(self, db: Connection) -> Cooldown | None:
        """There is seldom one, and runs wait for each other only while there is."""
        return cooldowns.get(db, self.key) and cooldowns.get_locked(db, self.key)
