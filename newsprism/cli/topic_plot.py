"""Readers' comments as an SVG scatter plot, coloured by topic."""

import colorsys
from collections.abc import Sequence
from html import escape
from statistics import median

from rich.cells import cell_len

from newsprism.models.evaluation.topic_map import Point
from newsprism.report.wording import one_line

_WIDTH, _HEIGHT, _MARGIN = 1100, 820, 70
_LINE, _CELL = 15, 7  # of a label's text, in pixels
_LABEL_WORDS = 3
_GOLDEN = 0.618  # steps round the hues so that no two topics meet


def topic_plot(points: Sequence[Point], words: Sequence[Sequence[str]], title: str) -> str:
    """Each topic's `words` stand at its centre, and a dot shows its comment on hover."""
    xs, ys = _scale([p.x for p in points], _WIDTH), _scale([p.y for p in points], _HEIGHT)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {_HEIGHT}" '
        'font-family="sans-serif" font-size="12">',
        f"<title>{_text(title)}</title>",
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="20" y="30" font-size="16">{_text(title)}</text>',
    ]
    places: dict[int, list[tuple[float, float]]] = {}
    for point, x, y in zip(points, xs, ys, strict=True):
        places.setdefault(point.topic, []).append((x, y))
        parts.append(
            f'<circle cx="{x:.1f}" cy="{y:.1f}" r="3.5" fill="{_colour(point.topic, 0.55)}" '
            f'opacity="0.7"><title>{_text(point.text)}</title></circle>'
        )
    labels: list[tuple[float, float, float]] = []
    for topic, own in sorted(places.items(), key=lambda item: -len(item[1])):
        label = f"{topic}: {' '.join(words[topic][:_LABEL_WORDS])}"
        reach = cell_len(label) * _CELL / 2
        x, y = map(median, zip(*own, strict=True))
        x = min(max(x, reach), _WIDTH - reach)
        while any(abs(x - a) < reach + r and abs(y - b) < _LINE for a, b, r in labels):
            y += _LINE / 3
        labels.append((x, y, reach))
        parts.append(
            f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="middle" font-weight="bold" '
            f'fill="{_colour(topic, 0.25)}" stroke="white" stroke-width="3" '
            f'paint-order="stroke">{_text(label)}</text>'
        )
    return "\n".join([*parts, "</svg>\n"])


def _scale(values: Sequence[float], size: int) -> list[float]:
    low, span = min(values), (max(values) - min(values)) or 1
    return [_MARGIN + (value - low) / span * (size - 2 * _MARGIN) for value in values]


def _colour(topic: int, lightness: float) -> str:
    channels = colorsys.hls_to_rgb(topic * _GOLDEN % 1, lightness, 0.75)
    return "#" + bytes(round(255 * channel) for channel in channels).hex()


def _text(text: str) -> str:
    """XML has no way to write some characters, even escaped."""
    return escape("".join(filter(str.isprintable, one_line(text))))
