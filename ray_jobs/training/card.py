"""The card that goes into a trained model's folder."""

from collections.abc import Mapping

from newsprism.ray_jobs.training.plan import Plan


def model_card(
    plan: Plan, examples: tuple[int, int], metrics: Mapping[str, float], teacher: str | None
) -> str:
    """`examples` counts the training and validation examples."""
    kind, best, recipe = plan.model_type.kind, plan.model_type.best_metric, plan.recipe
    settings = recipe.training.model_dump(exclude_none=True)
    start = f", starting from `{plan.init_id}`" if plan.init_id else ""
    sources = [f"`{name}`" for name in plan.data_names]
    sources += [f"articles model-labelled by `{teacher}`"] if teacher else []
    backbone = getattr(plan.config, "backbone", None)
    encoder = backbone and f"It needs `{backbone.name}`, at the revision that `config.json` gives."
    if backbone and backbone.revision:
        encoder = f"It needs `{backbone.name}`, at revision `{backbone.revision}`."
    lines = [
        f"# Newsprism {kind}: {recipe.name}",
        "",
        f"Use it with `--{kind} FOLDER`. `config.json` holds the network's settings.",
        "",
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
        f"The checkpoint with the best `{best}`, on {examples[1]:,} examples.",
        "",
        "| Measure | Value |",
        "|---|---|",
        *(f"| {name} | {value:.4g} |" for name, value in metrics.items()),
    ]
    return "\n".join(lines) + "\n"
