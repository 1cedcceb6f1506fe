"""A mission's tasks, laid out left to right by what depends on what."""

from collections import Counter
from typing import NamedTuple

from loopwright.domain.plan import WHOLE, in_order
from loopwright.domain.state import RunState

WIDTH, HEIGHT, ACROSS, DOWN = 176, 52, 216, 64


class Node(NamedTuple):
    id: str
    goal: str
    standing: str
    tone: str
    x: int
    y: int


class Graph(NamedTuple):
    nodes: list[Node]
    edges: list[str]  # SVG paths
    width: int
    height: int


def graph_of(state: RunState) -> Graph | None:
    if not state.plan or state.route in ("direct", "advisor"):
        return None
    tasks = in_order(state.plan.tasks)
    needs = {task.id: task.depends_on for task in tasks}
    needs[WHOLE] = [name for name in needs if not any(name in others for others in needs.values())]
    about = {task.id: (task.goal, str(task.role)) for task in tasks}
    about[WHOLE] = ("The merged work, judged against your goal.", "final review")
    nodes: dict[str, Node] = {}
    filled: Counter[int] = Counter()
    for name, before in needs.items():
        x = max((nodes[each].x + ACROSS for each in before), default=1)
        goal, role = about[name]
        nodes[name] = Node(name, goal, *_standing(state, name, role), x, 1 + filled[x] * DOWN)
        filled[x] += 1
    edges = [_curve(nodes[each], nodes[name]) for name, before in needs.items() for each in before]
    return Graph(
        [*nodes.values()], edges, max(filled) + WIDTH + 1, (max(filled.values()) - 1) * DOWN + HEIGHT + 2
    )


def _standing(state: RunState, name: str, role: str) -> tuple[str, str]:
    if not (progress := state.tasks.get(name)):
        return role, "idle"
    if not progress.outcome:
        return f"round {progress.latest.number}", "busy"
    tone = "good" if progress.outcome == "passed" else "warn"
    return f"{progress.outcome} in round {progress.latest.number}", tone


def _curve(start: Node, end: Node) -> str:
    x1, y1, x2, y2 = start.x + WIDTH, start.y + HEIGHT // 2, end.x, end.y + HEIGHT // 2
    bend = (ACROSS - WIDTH) // 2
    return f"M{x1} {y1}H{x2 - 2 * bend}C{x2 - bend} {y1} {x2 - bend} {y2} {x2} {y2}"
