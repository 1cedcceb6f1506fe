"""Many agents at once share their wake-ups, writes and saves."""

import asyncio
import time
from contextlib import AsyncExitStack, closing
from datetime import timedelta

from temporalio.testing import ActivityEnvironment

from activities.agent.yielding import LONGEST_ACTIVITY_SECONDS, TURNS_AN_ACTIVITY, is_time_to_yield
from activities.runtime.heartbeats import heartbeat_timeout, heartbeats
from activities.runtime.pulses import pulsing
from loopwright.settings import Settings
from loopwright.store.database import Store


async def test_the_pulses_of_a_run_make_one_write(tmp_path):
    written, pulses = [], dict.fromkeys(range(20), 0)

    def record(_, agents):
        written.append(sorted(agents))

    async def work(agent):
        def pulse():
            pulses[agent] += 1
            store.write_with_others(record, agent)

        await asyncio.sleep(agent / 1000)
        with pulsing(pulse, every=0.05):
            while min(pulses.values()) < 3:  # noqa: ASYNC110
                await asyncio.sleep(0.01)

    with closing(Store(Settings(home=tmp_path))) as store:
        await asyncio.gather(*(ActivityEnvironment().run(work, agent) for agent in pulses))
        await asyncio.sleep(0)
    assert list(pulses) in written
    assert sum(map(len, written)) == sum(pulses.values())


async def test_a_busy_worker_spaces_its_heartbeats_out_and_allows_for_that():
    def seconds(interval=1):
        return heartbeat_timeout(timedelta(seconds=interval)).seconds

    async def with_attempts(count):
        async with AsyncExitStack() as running:
            for _ in range(count):
                await running.enter_async_context(heartbeats(timedelta(minutes=5)))
            return seconds(), seconds(30)

    timeouts = [await ActivityEnvironment().run(with_attempts, count) for count in (20, 80, 300, 0)]
    assert timeouts == [(5, 63), (7, 63), (9, 63), (5, 63)]


async def test_one_agent_yields_for_its_run_to_be_saved_and_the_others_only_at_their_limits():
    def yields(run, seconds, turns=1):
        return is_time_to_yield(run, turns, time.monotonic() - seconds)

    assert not yields("a", 20)
    assert [yields(run, 40) for run in "aaab"] == [True, False, False, True]
    assert yields("a", LONGEST_ACTIVITY_SECONDS + 1)
    assert yields("a", 1, TURNS_AN_ACTIVITY)
