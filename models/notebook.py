"""A result as HTML for a notebook. Its styles are inline, and suit a light or a dark theme."""

from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined, Template

from newsprism.models import labels


def as_html(**values: Any) -> str:
    return _template().render(vars(labels), enumerate=enumerate, **values)


@cache
def _template() -> Template:
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, finalize=_tamed
    )
    return environment.from_string(Path(__file__).with_suffix(".html").read_text("utf-8"))


def _tamed(value: Any) -> Any:
    return labels.one_line(value) if isinstance(value, str) else value
