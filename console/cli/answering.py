"""Answering a gate, by command or at a prompt."""

import getpass
from contextlib import suppress
from shlex import quote

from console.cli import terminal, views, work
from console.cli.terminal import say
from console.client import steering
from console.client.engine import Engine
from loopwright.domain.core.errors import BadInput, suggest
from loopwright.domain.core.status import Status
from loopwright.domain.gates import consequences
from loopwright.domain.gates.gate import GOING_AGAIN, NOTE, Answer, Gate, since_name, text_name
from loopwright.domain.gates.line_notes import LineNote
from loopwright.domain.proof.follow_ups import how_to_build_on
from loopwright.store import runs

DELIVERY_SECONDS = 45  # for which `approve` waits to say whether the work was delivered


def user_name() -> str | None:
    with suppress(KeyError, OSError):  # a container's user may have no name
        return getpass.getuser()
    return None


def missing_gate(engine: Engine, typed: str, verb: str) -> BadInput:
    """An answer must name what was shown, so the command is only spelt out. `typed` may be the gate's id."""
    waiting = [
        f"\n{gate.headline}\n  loopwright {verb} {quote(run.status.id)} {gate.id}"
        for run in engine.store.read_now(runs.recent, only_open=True)
        for gate in run.status.gates
        if typed in (run.status.id, gate.id)
    ]
    advice = "".join(waiting) or " `loopwright gates` shows those that wait."
    return BadInput(f"Give both the run's id and the gate's.{advice}")


def answer(engine: Engine, run_id: str, signal: str, as_json: bool, *, gate: str, **details: object) -> bool:
    """Sends the signal, and says what came of it. False if it was not taken, or its delivery was refused."""
    if ignored := steering.answer(engine, run_id, signal, gate=gate, by=user_name(), **details):
        if as_json:
            terminal.data({"taken": False, "reason": ignored})
        else:
            terminal.complain(f"Not taken: {ignored}")
        return False
    status = engine.standing(run_id, DELIVERY_SECONDS * steering.answered(engine, run_id, gate).delivers)
    taken = steering.answered(engine, run_id, gate)
    if as_json:
        caveats = taken.model_dump(include={"refusal", "is_note_unread"}, exclude_defaults=True)
        terminal.data({"taken": True, "reason": None} | caveats)
    else:
        _report(taken, status)
    return not taken.refusal


def reject(
    engine: Engine, run_id: str, as_json: bool, *, gate: str, note: str | None, lines: list[str]
) -> bool:
    if note is not None and not (note.strip() or lines):  # such as a shell variable that was not set
        raise BadInput("`--note` is empty. Say what should change, or leave it out to reject without a note.")
    typed = [LineNote.parse(each).model_dump(exclude_defaults=True) for each in lines]
    return answer(engine, run_id, "reject", as_json, gate=gate, note=note, lines=typed or None)


def _report(taken: Answer, status: Status) -> None:
    if taken.refusal:
        terminal.complain(f"{consequences.in_short(taken, status)}: {taken.refusal}")
        say(f"See what you can do now with `loopwright show {quote(status.id)}`.")
        return
    say(f"Taken: {taken.gate} is {taken.verb}. {consequences.came_of(taken, status)}".rstrip())
    if taken.is_note_unread:
        say(consequences.ON_RECORD_ONLY + how_to_build_on(status), "yellow")


def prompt(engine: Engine, run_id: str, gate: Gate) -> bool:
    """False if the person leaves the gate open. Enter alone does nothing: silence is never consent."""
    numbered, keys = views.numbered_choices(gate), _keys(gate)
    while True:
        say(f"  Type a choice, or: {', '.join(f'{key} {what}' for key, what in keys.items())}", "dim")
        typed = input("> ").strip()
        choice = numbered.get(typed, typed)
        if choice in gate.choices or (gate.takes_model and ":" in choice):
            return _send(engine, run_id, "approve", gate=gate.id, choice=choice, note=_note_for(gate, choice))
        match typed if typed in keys else "":
            case "b" if note := input("Note: ").strip():
                return _send(engine, run_id, "reject", gate=gate.id, note=note)
            case "n" if gate.kind == "permission":
                note = input("Why, for the agent (optional): ").strip()
                return _send(engine, run_id, "reject", gate=gate.id, note=note)
            case "n" if not gate.rejection_ends_the_run or _agrees(consequences.of_rejecting(gate)):
                return _send(engine, run_id, "reject", gate=gate.id)
            case "s":
                work.diff_document(engine, run_id, since_name(gate.id))
            case "d":
                work.diff_document(engine, run_id, gate.id, "diff")
            case "p":
                work.document(engine, run_id, text_name(gate.id), "plan")
            case "l":
                return False
            case "" if (
                typed and gate.is_agents_question and _agrees("The agent gets these words as its answer.")
            ):
                return _send(engine, run_id, "approve", gate=gate.id, choice=NOTE, note=typed)
            case "" if typed and not gate.is_agents_question:
                say(f"  `{typed}` is not a choice ({suggest(typed, gate.choices)})", "yellow")


def _send(engine: Engine, run_id: str, signal: str, *, gate: str, **details: object) -> bool:
    """The log that is being followed says what comes of it."""
    if ignored := steering.answer(engine, run_id, signal, gate=gate, by=user_name(), **details):
        terminal.complain(f"Not taken: {ignored}")
    else:
        say(f"Taken: {gate} is {steering.answered(engine, run_id, gate).verb}.")
    return True


def _keys(gate: Gate) -> dict[str, str]:
    """An option that is spelt like a key takes its place."""
    rejecting = "end the run" if gate.rejection_ends_the_run else "stop the run"
    keys = {
        "b": "answer in your own words" if gate.is_agents_question else "send back with a note",
        "n": "deny" if gate.kind == "permission" else "keep the brief" if gate.is_on_a_brief else rejecting,
        "s": "what changed since your last look" * bool(gate.last_look and not gate.last_look.is_unchanged),
        "d": "diff",
        "p": gate.about if gate.about in ("report", "brief") else "plan",
        "l": "decide later",
    }
    keys["b"] *= bool(consequences.of_sending_back(gate))
    return {key: what for key, what in keys.items() if what and key not in gate.choices}


def _note_for(gate: Gate, choice: str) -> str:
    if choice in gate.needs_note:
        return input("The new command: ").strip()
    if choice == NOTE:
        return input("Your answer: ").strip()
    wants_note = gate.kind == "escalation" and choice in GOING_AGAIN
    return input("Note for the agents (optional): ").strip() if wants_note else ""


def _agrees(warning: str) -> bool:
    return input(f"{warning} Go ahead? Type yes: ").strip().lower() == "yes"
