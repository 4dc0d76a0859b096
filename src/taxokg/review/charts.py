"""Line charts as inline SVG, styled by `page/report.css`."""

import math
from collections.abc import Sequence
from typing import NamedTuple
from xml.etree.ElementTree import Element

_WIDTH, _HEIGHT = 460, 300
_LEFT, _RIGHT, _TOP, _BOTTOM = 52, 16, 14, 44


class Line(NamedTuple):
    name: str
    colour: str  # a class of the style sheet
    points: list[tuple[float, float]]


def tag(name: str, *content: Element | str, **attributes: object) -> Element:
    """An element with either text or children. Text is escaped on writing, so it can never become markup."""
    element = Element(name, {key.rstrip("_").replace("_", "-"): str(value) for key, value in attributes.items()})
    element.text = "".join(part for part in content if isinstance(part, str))
    element.extend(part for part in content if not isinstance(part, str))
    return element


def chart(lines: Sequence[Line], x_title: str, y_title: str, *, diagonal: bool = False) -> Element:
    """The lines with axes and a legend. With `diagonal`, both axes run from 0 to 1 and y = x is marked."""
    points = [point for line in lines for point in line.points]
    x_ticks, y_ticks = (_ticks([0, 1] if diagonal else values) for values in zip(*points, strict=True))

    def across(x: float) -> float:
        return round(_LEFT + (x - x_ticks[0]) / (x_ticks[-1] - x_ticks[0]) * (_WIDTH - _LEFT - _RIGHT), 1)

    def down(y: float) -> float:
        return round(_TOP + (y_ticks[-1] - y) / (y_ticks[-1] - y_ticks[0]) * (_HEIGHT - _TOP - _BOTTOM), 1)

    svg = tag("svg", viewBox=f"0 0 {_WIDTH} {_HEIGHT}", role="img", aria_label=f"{y_title} by {x_title}")
    for y in y_ticks:
        svg.append(tag("line", class_="grid", x1=_LEFT, x2=_WIDTH - _RIGHT, y1=down(y), y2=down(y)))
        svg.append(tag("text", f"{y:g}", x=_LEFT - 8, y=down(y) + 4, text_anchor="end"))
    svg.extend(tag("text", f"{x:g}", x=across(x), y=_HEIGHT - _BOTTOM + 18, text_anchor="middle") for x in x_ticks)
    svg.append(tag("text", x_title, x=(_LEFT + _WIDTH - _RIGHT) / 2, y=_HEIGHT - 6, text_anchor="middle"))
    middle = (_TOP + _HEIGHT - _BOTTOM) / 2
    svg.append(tag("text", y_title, transform=f"translate(12 {middle}) rotate(-90)", text_anchor="middle"))
    if diagonal:
        svg.append(tag("line", class_="ideal", x1=across(0), y1=down(0), x2=across(1), y2=down(1)))
    for line in lines:
        path = " ".join(f"{across(x)},{down(y)}" for x, y in line.points)
        dots = (tag("circle", tag("title", f"{x:.3g}, {y:.3g}"), cx=across(x), cy=down(y), r=3) for x, y in line.points)
        svg.append(tag("g", tag("polyline", points=path), *dots, class_=line.colour))
    legend = tag("div", *(tag("span", line.name, class_=line.colour) for line in lines), class_="legend")
    return tag("div", svg, legend, class_="chart")


def _ticks(values: Sequence[float]) -> list[float]:
    """About five round numbers that take in zero and all the values."""
    low, high = min(0, *values), max(0, *values)
    rough = ((high - low) or 1) / 5
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    first = math.floor(low / step)
    return [round(n * step, 12) for n in range(first, max(math.ceil(high / step), first + 1) + 1)]
