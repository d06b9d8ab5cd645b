"""Computes the charts of a report's timeline, for the HTML page."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from cufrt.report.model import Series, format_location

COLOURS = ("#d1495b", "#00798c", "#edae49", "#6a4c93", "#2e933c", "#30638e", "#b56576", "#7f7f7f")
WIDTH, HEIGHT = 820, 150
_TITLES = {"descriptors": "Live descriptors by site", "data": "Live data allocations by site"}
_MAX_TICK_INTERVALS = 6
_TIME_UNITS = ((1.0, "s"), (1e-3, "ms"), (1e-6, "µs"))
_MIN_TICK_SECONDS, _MAX_SECONDS = 1e-6, 1e9


@dataclass
class Curve:
    label: str
    colour: str
    points: str
    last: int


@dataclass
class Tick:
    position: float
    label: str


@dataclass
class Chart:
    title: str
    curves: list[Curve]
    time_ticks: list[Tick]
    count_ticks: list[Tick]
    width: int = WIDTH
    height: int = HEIGHT


def compute_ticks(max_value: float, min_step: float) -> list[float]:
    """Returns ticks from 0 to at least `max_value`, spaced by 1, 2 or 5 times a power of ten."""
    unrounded_step = max(max_value / _MAX_TICK_INTERVALS, min_step)
    power = 10.0 ** math.floor(math.log10(unrounded_step))
    step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= unrounded_step)
    return [number * step for number in range(max(math.ceil(max_value / step), 1) + 1)]


def _make_time_formatter(span: float) -> Callable[[float], str]:
    scale, unit = next((pair for pair in _TIME_UNITS if span >= pair[0]), _TIME_UNITS[-1])
    return lambda seconds: f"{seconds / scale:.10g} {unit}"


def _get_peak_count(series: Series) -> int:
    return max(live for _, live in series.points)


def _make_step_points(points: list[tuple[float, int]]) -> Iterator[tuple[float, int]]:
    """Yields `points` as a step function, since interpolation would show fractional counts."""
    yield points[0]
    for (_, before), (seconds, live) in pairwise(points):
        yield from ((seconds, before), (seconds, live))


def _build_chart(title: str, timeline: list[Series], times: list[float]) -> Chart:
    drawn = sorted(timeline, key=_get_peak_count, reverse=True)[: len(COLOURS)]
    counts, format_time = (
        compute_ticks(_get_peak_count(drawn[0]), 1),
        _make_time_formatter(times[-1]),
    )

    def scale_x(seconds: float) -> float:
        return round(seconds / times[-1] * WIDTH, 1)

    def scale_y(live: float) -> float:
        return round((1 - live / counts[-1]) * HEIGHT, 1)

    curves = [
        Curve(
            format_location(series.file, series.line)
            + (f", rank {series.rank}" if series.rank else ""),
            colour,
            " ".join(
                f"{scale_x(seconds)},{scale_y(live)}"
                for seconds, live in _make_step_points(series.points)
            ),
            series.points[-1][1],
        )
        for series, colour in zip(drawn, COLOURS, strict=False)
    ]
    return Chart(
        title,
        curves,
        [Tick(scale_x(seconds), format_time(seconds)) for seconds in times],
        [Tick(scale_y(count), f"{count:,.0f}") for count in counts],
    )


def _is_drawable(series: Series) -> bool:
    """Returns true if `series` has points, all with valid times.

    A saved report may contain any number as a time.
    """
    return bool(series.points) and all(
        0 <= timestamp <= _MAX_SECONDS for timestamp, _ in series.points
    )


def build_charts(timeline: Sequence[Series]) -> list[Chart]:
    """Returns a chart for descriptors and one for data, which share a time axis."""
    drawn = list(filter(_is_drawable, timeline))
    seconds = max((timestamp for series in drawn for timestamp, _ in series.points), default=0)
    times = compute_ticks(seconds, _MIN_TICK_SECONDS)
    groups = ((title, [s for s in drawn if s.kind == kind]) for kind, title in _TITLES.items())
    return [_build_chart(title, group, times) for title, group in groups if group]
