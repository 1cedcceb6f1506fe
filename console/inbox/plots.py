"""Stacked bars, placed in percent so that they fit any screen without their labels being scaled."""

from collections.abc import Callable, Mapping, Sequence
from datetime import date
from math import floor, log10
from typing import NamedTuple


class Bar(NamedTuple):
    tone: str
    title: str
    x: float
    y: float
    width: float
    height: float


class Plot(NamedTuple):
    bars: list[Bar]
    levels: list[str]  # at the top, the middle and the bottom
    days: list[str]  # at the left, the middle and the right
    legend: Mapping[str, str]


def stacked(
    columns: Mapping[date, Sequence[float]],
    legend: Mapping[str, str],
    label: Callable[[float], str],
    least: float,
) -> Plot:
    """`legend` names each layer by its tone, from the bottom up. The scale goes at least up to `least`."""
    top, step, bars = _round_up(max(least, *map(sum, columns.values()))), 100 / len(columns), []
    for place, (day, layers) in enumerate(columns.items()):
        y = 100.0
        for (tone, name), value in zip(legend.items(), layers, strict=True):
            if value:
                y -= (height := 100 * value / top)
                title = f"{day:%b} {day.day}, {name.lower()}: {label(value)}"
                bars.append(Bar(tone, title, (place + 0.15) * step, y, 0.7 * step, height))
    days = [f"{day:%b} {day.day}" for day in columns]
    return Plot(
        bars, [label(top), label(top / 2), label(0)], [days[0], days[len(days) // 2], days[-1]], legend
    )


def _round_up(value: float) -> float:
    """To a figure whose half is round too."""
    unit = 10.0 ** floor(log10(value))
    return next(each * unit for each in (1, 2, 4, 6, 8, 10) if each * unit >= value)
