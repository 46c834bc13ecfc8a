"""Prints the metrics of one model, or of several side by side."""

from collections.abc import Mapping, Sequence

from newsprism.models.article import ROLES

Figures = Mapping[str, float]

_IN_MATRIX = ("confusion/", "labelled/", "predicted/")
_SHORT_ROLES = ("main", "conseq", "prev", "context", "hist", "anecd", "eval", "expect", "none")


def print_metrics(models: Mapping[str, Figures]) -> None:
    names = dict.fromkeys(name for metrics in models.values() for name in metrics)
    rows = [
        [name, *(_number(metrics.get(name)) for metrics in models.values())]
        for name in names
        if not name.startswith(_IN_MATRIX)
    ]
    _print_table([["", *models], *rows] if len(models) > 1 else rows)
    for model, metrics in models.items():
        if f"labelled/{ROLES[0]}" in metrics:
            print(f"\nSentences by their label (rows) and the role that {model} gave (columns)")
            _print_table(_confusion(metrics))


def _confusion(metrics: Figures) -> list[list[str]]:
    keys = {a: [*(f"confusion/{a}/{b}" for b in ROLES), f"labelled/{a}"] for a in ROLES}
    keys["all"] = [*(f"predicted/{role}" for role in ROLES), "sentences"]
    rows = ([role, *(_number(metrics[key]) for key in own)] for role, own in keys.items())
    return [["", *_SHORT_ROLES, "all"], *rows]


def _number(value: float | None) -> str:
    return "-" if value is None else str(value) if isinstance(value, int) else f"{value:.4g}"


def _print_table(rows: Sequence[Sequence[str]]) -> None:
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    for name, *cells in rows:
        print(name.ljust(first), *map(str.rjust, cells, widths), sep="  ")
