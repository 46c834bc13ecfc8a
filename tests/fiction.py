"""Tiny invented corpora whose labels follow from their words, so a tiny model learns them."""

import json
import random

import torch

from newsprism.models.commenter.config import CommenterConfig
from newsprism.models.commenter.model import Commenter
from newsprism.models.profiler.config import ProfilerConfig
from newsprism.models.profiler.corpus import parse_row
from newsprism.models.profiler.model import Profiler
from newsprism.ray_jobs.training.recipe import load_recipe

THINGS = ["ferry", "bakery", "library", "tram", "orchard", "museum", "harbour", "cinema"]
SENTENCES = {
    "main_event": "The {} reopened on Monday.",
    "consequence": "Queues formed at the {} as a result.",
    "previous_event": "Last week a storm had closed the {}.",
    "current_context": "Most people in the town depend on the {}.",
    "historical_event": "In 1950 the first {} was built.",
    "anecdotal_event": "One morning a boy lost his hat near the {}.",
    "evaluation": '"It is a fine {}," the mayor said.',
    "expectation": "Prices at the {} will rise next year.",
    "none": "Photo of the {} by staff",
}
COMMENTS = ["Good to see the {} back again.", "Who pays for this {} now?"]


def labelled_rows(count, seed=0):
    """Articles of uneven length."""
    generator = random.Random(seed)
    rows = []
    for index in range(count):
        thing = THINGS[index % len(THINGS)]
        roles = ["main_event", *generator.choices(list(SENTENCES), k=(index * 5) % 13)]
        sentences = [
            {"text": SENTENCES[role].format(thing), "role": role, "speech": role == "evaluation"}
            for role in roles
        ]
        rows.append({"title": f"The {thing} is back", "sentences": sentences})
    return rows


def commented_rows(count, seed=0):
    return [
        {
            "title": row["title"],
            "body": " ".join(sentence["text"] for sentence in row["sentences"]),
            "lang": "en",
            "comments": [
                text.format(THINGS[index % len(THINGS)]) for text in COMMENTS[: 1 + (index % 3 > 0)]
            ],
        }
        for index, row in enumerate(labelled_rows(count, seed))
    ]


def rows_for(kind, count):
    return (labelled_rows if kind == "profiler" else commented_rows)(count)


def write_rows(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return str(path)


def tiny_profiler(count=5, **settings):
    """An untrained model and its examples."""
    config = ProfilerConfig(**load_recipe("profiler", "tiny", {"model": settings}).model)
    examples = [parse_row(row) for row in labelled_rows(count)]
    return Profiler.create(config, examples), examples


def tiny_commenter(count=5, **settings):
    recipe = load_recipe("commenter", "tiny", {"model": {"lang": "en", **settings}})
    config = CommenterConfig(**recipe.model)
    read = Commenter.row_reader(config, "fast")
    examples = [example for row in commented_rows(count) for example in read(row)]
    return Commenter.create(config, examples), examples


def fit(model, examples, steps):
    """Plain single-process training on all the examples at once."""
    optimizer = torch.optim.Adam([p for p in model.parameters() if p.requires_grad], 2e-2)
    model.train()
    for _ in range(steps):
        optimizer.zero_grad()
        mean_loss(model, examples).backward()
        optimizer.step()
    return model.eval()


def mean_loss(model, examples):
    return sum(t.weight * t.total / max(t.items, 1) for t in model(examples).values())
