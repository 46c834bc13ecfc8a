"""The card that goes into a trained model's folder."""

from collections.abc import Mapping
from typing import Any

from newsprism.runtime.training.plan import TrainingPlan

_USE = {
    "commenter": "It drafts machine-generated candidates for a person to choose from.",
    "planner": "It chooses the sentences that comments answer, and their topics.",
    "guard": (
        "It withholds comments from articles about politics, deaths, disasters and personal harm, "
        "and drops offensive drafts. It misses some of each, so a person must still read what is "
        "published."
    ),
}


def model_card(
    plan: TrainingPlan,
    config: Mapping[str, Any],
    examples: tuple[int, int],
    metrics: Mapping[str, float],
    teacher: str | None,
) -> str:
    """`examples` counts the training and validation examples."""
    kind, best, recipe = plan.model_type.kind, plan.model_type.best_metric, plan.recipe
    settings = recipe.training.model_dump(exclude_none=True)
    start = f", starting from `{plan.init_id}`" if plan.init_id else ""
    sources = [f"`{name}`" for name in plan.data_names]
    sources += [f"articles model-labelled by `{teacher}`"] if teacher else []
    backbone = config.get("backbone")
    encoder = backbone and f"It needs `{backbone['name']}`, at revision `{backbone['revision']}`."
    if encoder and kind == "commenter":
        encoder += " This folder holds only an adapter for it, and a critic."
    checked = f"The checkpoint with the best `{best}`, on {examples[1]:,} examples."
    if kind == "profiler":
        checked += " `low` and `high` bound a 95% interval from resampling them."
    if kind == "guard":
        checked += (
            " The thresholds were fitted on the same examples, so measure it on others with "
            "`newsprism eval guard`. A question and language without a `threshold` below lacked "
            "examples of both answers, and is not calibrated."
        )
    if teacher and not plan.validation:
        checked += " They include the teacher's labels, so this measures agreement with it."
    lines = [
        f"# Newsprism {kind}: {recipe.name}",
        "",
        f"Use it with `--{kind} FOLDER`. `config.json` holds the network's settings.",
        "",
        *([_USE[kind], ""] if kind in _USE else []),
        *([encoder, ""] if encoder else []),
        "## Training",
        "",
        *([recipe.about.strip(), ""] if recipe.about else []),
        f"Trained on {examples[0]:,} examples from {', '.join(sources)}"
        f"{start}. The rights in that text stay with its authors and publishers: for commercial "
        "use, train on data that you have the rights to.",
        "",
        "| Setting | Value |",
        "|---|---|",
        *(f"| {name} | {value} |" for name, value in settings.items()),
        "",
        "## Validation",
        "",
        checked,
        "",
        "| Measure | Value |",
        "|---|---|",
        *(f"| {name} | {value:.4g} |" for name, value in metrics.items()),
    ]
    return "\n".join(lines) + "\n"
