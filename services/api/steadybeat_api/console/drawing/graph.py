"""A workflow from left to right: each step one column after the last that it needs."""

from collections.abc import Sequence
from graphlib import TopologicalSorter
from statistics import fmean
from typing import NamedTuple

from steadybeat.store.queries.shown import View

_MOST_STEPS, _MOST_ARROWS = 150, 1_000
WIDTH, HEIGHT = 164, 48
_ACROSS, _DOWN, _MARGIN = WIDTH + 48, HEIGHT + 16, 12


class Graph(NamedTuple):
    boxes: list[tuple[View, int, int]]
    arrows: list[tuple[str, str]]
    """An SVG path, and the end that the edge fires on."""
    width: int
    height: int
    box: tuple[int, int] = (WIDTH, HEIGHT)


def lay_out(nodes: Sequence[View] | None) -> Graph | None:
    """Takes a job's steps or a run's graph. None if there are none, or too many to make sense of."""
    if not nodes or len(nodes) > _MOST_STEPS or sum(len(node.get("needs", ())) for node in nodes) > _MOST_ARROWS:
        return None
    steps = {node["name"]: node for node in nodes}
    needs = {
        name: {step["undoes"]: "undo"} if step.get("undoes") else step.get("needs", {}) for name, step in steps.items()
    }
    depths: dict[str, int] = {}
    for key in TopologicalSorter(needs).static_order():
        depths[key] = max((depths[needed] + 1 for needed in needs[key]), default=0)
    columns = [[key for key in steps if depths[key] == depth] for depth in range(max(depths.values()) + 1)]
    tallest = max(map(len, columns))
    places: dict[str, tuple[int, int]] = {}
    for depth, column in enumerate(columns):
        # Beside what it needs, so that few arrows cross.
        column.sort(key=lambda key: fmean([places[needed][1] for needed in needs[key]] or [0]))
        top = _MARGIN + (tallest - len(column)) * _DOWN // 2
        places |= {key: (_MARGIN + depth * _ACROSS, top + row * _DOWN) for row, key in enumerate(column)}
    height = (tallest - 1) * _DOWN + HEIGHT + 2 * _MARGIN
    return Graph(
        [(steps[key], *place) for key, place in places.items()],
        [
            (_curve(*places[needed], *places[follower], height), on)
            for follower in steps
            for needed, on in needs[follower].items()
        ],
        (len(columns) - 1) * _ACROSS + WIDTH + 2 * _MARGIN,
        height,
    )


def _curve(left: int, top: int, next_left: int, next_top: int, height: int) -> str:
    """An arrow that passes a column goes above or below all the boxes, so that no box hides it."""
    x, y, end_x, end_y = left + WIDTH, top + HEIGHT // 2, next_left - 2, next_top + HEIGHT // 2
    path = f"M{x} {y}"
    if next_left - left > _ACROSS:
        lane = 1 if y + end_y <= height else height - 1
        path += f"C{x + 24} {y} {x + 24} {lane} {x + 48} {lane}H{end_x - 46}"
        x, y = end_x - 46, lane
    return f"{path}C{x + 24} {y} {end_x - 24} {end_y} {end_x} {end_y}"
