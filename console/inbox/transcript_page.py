"""An agent's transcript, a page at a time. Its last page grows while the run is open."""

from fastapi import APIRouter, HTTPException, Path, Query, Response
from fastapi.responses import PlainTextResponse

from console.client import transcripts
from console.client.engine import Engine
from console.inbox.rendering import page
from console.inbox.routing import RUN, Paging, TheEngine, TheRun, ViewedRun
from console.inbox.samples import POLICY
from loopwright.store import overview

ENTRIES = 40
TRANSCRIPT = f"{RUN}/transcripts/{{conversation}}"

router = APIRouter()


@router.get(TRANSCRIPT + "/{position}")
def whole_entry(
    engine: TheEngine,
    run: TheRun,
    conversation: str,
    position: int = Path(ge=0, lt=2**31),
    image: bool = False,
) -> Response:
    _talk(engine, run, conversation)
    if not (steps := transcripts.steps(engine, conversation, position, 1)):
        raise HTTPException(404, "The transcript has no such entry.")
    if image and (picture := transcripts.picture_in(engine, steps[0].entry)):
        return Response(picture.content, 200, {"Content-Security-Policy": POLICY}, picture.media_type)
    return PlainTextResponse(transcripts.text_of(steps[0].entry))


@router.get(TRANSCRIPT)
def transcript(
    engine: TheEngine,
    run: TheRun,
    conversation: str,
    number: int | None = Query(None, alias="page", ge=1, le=1_000_000),
    start: int | None = Query(None, ge=0, lt=2**31),
) -> Response:
    """Without a page, the last. The page's script asks with `start` for the entries that it lacks."""
    talk = _talk(engine, run, conversation)
    paging = Paging.over(talk.length, ENTRIES, number or talk.length)
    first = paging.start if start is None else start
    steps = transcripts.steps(engine, conversation, first, ENTRIES)
    end, is_open = first + len(steps), not run.status.outcome
    grows = paging.number == paging.last and (is_open or end < talk.length)
    starts = engine.store.read_now(overview.round_starts, conversation) if start is None else {}
    agents = transcripts.at_work(engine, run.state) if is_open and grows else []
    return page(
        "transcript.html",
        run=run,
        talk=talk,
        steps=steps,
        paging=paging,
        next_start=end if grows else None,
        pages_of_rounds={each: position // ENTRIES + 1 for each, position in starts.items()},
        now=next((agent for agent in agents if agent.conversation == conversation), None),
        arguments_of=transcripts.arguments_of,
    )


def _talk(engine: Engine, run: ViewedRun, conversation: str) -> overview.ConversationSummary:
    for talk in engine.store.read_now(overview.conversations, run.state.key):
        if talk.conversation == conversation:
            return talk
    raise HTTPException(404, "The run has no such transcript.")
