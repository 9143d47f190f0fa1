"""Known causes found against CPU time, as SVG."""

from collections.abc import Iterator
from math import log

from scripts.benchmark.tables import Rows, grouped, where

_LEFT, _RIGHT, _TOP, _BOTTOM = 50, 620, 20, 300
_EARLIEST = 0.03
_COLOURS = {"fuzzcall": "#0072b2", "baseline": "#d55e00"}


def _text(x: float, y: float, words: object, anchor: str = "middle", colour: str = "#222") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" fill="{colour}">{words}</text>'


def _shapes(rows: Rows) -> Iterator[str]:
    budget, most = rows[0]["budget"], len({cause for row in rows for cause in row["sought"]})

    def x(seconds: float) -> float:
        return _LEFT + (_RIGHT - _LEFT) * log(max(seconds / _EARLIEST, 1)) / log(budget / _EARLIEST)

    def y(count: int) -> float:
        return _BOTTOM - (_BOTTOM - _TOP) * count / most

    for count in range(0, most + 1, 10):
        yield f'<path d="M{_LEFT} {y(count):.0f}H{_RIGHT}" stroke="#ddd"/>'
        yield _text(_LEFT - 8, y(count) + 4, count, "end")
    for seconds in (tick for tick in (0.03, 0.1, 0.3, 1, 3, 10, 30, 60) if tick <= budget):
        yield f'<path d="M{x(seconds):.0f} {_TOP}V{_BOTTOM}" stroke="#ddd"/>'
        yield _text(x(seconds), _BOTTOM + 18, seconds)
    yield _text((_LEFT + _RIGHT) / 2, _BOTTOM + 40, "CPU seconds spent on each target")
    yield _text(_LEFT + 8, _TOP + 12, f"known causes found, of {most}; one line for each seed", "start")
    for line, (side, colour) in enumerate(_COLOURS.items(), 1):
        yield _text(_LEFT + 8, _TOP + 14 + 18 * line, side, "start", colour)
        for own in grouped(where(rows, side=side), "seed").values():
            times = sorted(seconds for row in own for seconds in row["hits"].values())
            steps = "".join(f"H{x(seconds):.1f}V{y(count):.1f}" for count, seconds in enumerate(times, 1))
            yield f'<path d="M{_LEFT} {_BOTTOM}{steps}H{_RIGHT}" fill="none" stroke="{colour}"/>'


def plot(rows: Rows) -> str:
    lines = [
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 640 350" style="font: 13px sans-serif">',
        '<rect width="640" height="350" fill="white"/>',
        *_shapes(where(rows, measure="known")),
        "</svg>\n",
    ]
    return "\n".join(lines)
