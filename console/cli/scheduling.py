"""The `schedule` commands."""

from pathlib import Path
from shlex import quote

from console.cli import at_login, listing, terminal
from console.cli.terminal import err, out, say, table
from console.client import jobs, scheduling
from console.client.engine import Engine
from console.client.patience import advice_on_patience
from loopwright.domain.core.cron import in_words
from loopwright.domain.core.errors import BadInput

UNATTENDED = jobs.Options(kind=None, checks=[], setup=None, usd=None, minutes=None, unattended=True)


def add(engine: Engine, file: Path, as_json: bool) -> None:
    if not file.is_file():
        raise BadInput(f"There is no job file {file}. `loopwright init` writes one.")
    request = jobs.read(str(file), UNATTENDED)
    scheduled, is_new = scheduling.add(engine, request, file.stem)
    summary = scheduled.summary
    if as_json:
        terminal.data(summary)
    else:
        say(
            f"{'Added' if is_new else 'Updated'} `{summary.name}`, to run {summary.in_words}. "
            f"Next run: {summary.next_in_words}."
        )
        if advice := advice_on_patience(engine.settings, request):
            say(advice, "yellow", err)
    if scheduled.overlap_warning:
        say(scheduled.overlap_warning, "yellow", err)
    at_login.offer(engine.settings, may_ask=not as_json)


def list_all(engine: Engine, as_json: bool) -> None:
    engine.wake()
    listed = scheduling.list_all(engine)
    if as_json:
        return terminal.data(listed)
    rows = [
        (each.name, each.kind, in_words(each.schedule), each.next_in_words, each.last_run or "")
        for each in listed
    ]
    return out.print(
        table(["Name", "Kind", "When", "Next run", "Last run"], rows) if rows else "No schedules."
    )


def show(engine: Engine, name: str, as_json: bool) -> None:
    from console.client.schedule_reports import report_on  # slow to import

    engine.wake()
    report = report_on(engine, scheduling.describe(engine, name))
    if as_json:
        return terminal.data(dict(report) | {"runs": list(map(listing.as_data, report.runs))})
    say(f"{name} runs {report.in_words}. Next run: {report.next_in_words}.", "bold")
    say(report.goal)
    if report.warning:
        say(report.warning, "yellow")
    if report.sources:
        rows = (
            (
                each.url,
                each.in_words,
                f"{each.last_success:%Y-%m-%d}" if each.last_success else "never",
                each.error,
            )
            for each in report.sources
        )
        out.print("", table(["Source", "Health", "Last read", ""], rows))
    return out.print("", listing.run_table(report.runs) if report.runs else "No runs yet.")


def pause(engine: Engine, name: str) -> None:
    scheduling.pause(engine, name)
    say(f"Paused `{name}`. It starts no run until `loopwright schedule resume {name}`.")


def resume(engine: Engine, name: str) -> None:
    say(f"Resumed `{name}`. Next run: {scheduling.resume(engine, name).next_in_words}.")


def remove(engine: Engine, name: str) -> None:
    scheduling.remove(engine, name)
    say(f"Removed `{name}`. Its runs are kept, and one that is open goes on.")


def trigger(engine: Engine, name: str, as_json: bool) -> None:
    status = scheduling.trigger(engine, name)
    if as_json:
        return terminal.data(status)
    return say(f"Started {status.id}. Follow it with `loopwright watch {quote(status.id)}`.")
