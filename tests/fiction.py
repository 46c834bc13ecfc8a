"""Tiny invented corpora whose labels follow from their words, so a tiny model learns them."""

import json
import random
from pathlib import Path

import torch

from newsprism.models.commenter.writers.fast.config import FastConfig
from newsprism.models.commenter.writers.fast.model import Fast
from newsprism.models.guard.config import GuardConfig
from newsprism.models.guard.model import Guard
from newsprism.models.profiler.config import ProfilerConfig
from newsprism.models.profiler.corpus import parse_row
from newsprism.models.profiler.model import Profiler
from newsprism.runtime.training.recipe import load_recipe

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
# It writes COMMENTS, whatever the bundled commenters learn to write.
STEADY_COMMENTER = str(Path(__file__).parent / "models" / "format-1" / "commenter")

# By what the guard should make of them.
NEWS = {
    ("political", "en"): (
        "Prime minister calls an early election",
        "The prime minister of Veloria called a general election on Monday after losing a vote in "
        "parliament. The opposition party said that the government had failed voters on tax and "
        "immigration. Ministers will begin their campaign next week.",
    ),
    ("tragedy", "en"): (
        "Earthquake kills 40 in Port Alder",
        "At least 40 people were killed and hundreds injured when an earthquake struck Port Alder "
        "on Monday. Rescue workers pulled bodies from collapsed buildings through the night. "
        "Officials said that the death toll would rise, with dozens still missing.",
    ),
    (None, "en"): (
        "The library is back",
        "The library reopened on Monday with a new music room and a shelf of video games. Readers "
        "can borrow a laptop, or download films and albums with a phone app. The library will "
        "hold a chess tournament in May.",
    ),
    ("political", "zh"): (
        "维洛里亚总理宣布提前举行大选",
        "维洛里亚总理周一宣布解散议会，提前举行大选。反对党领导人批评政府的外交政策，"
        "并要求总统出面。执政党表示，内阁部长将于下周开始竞选，争取选民支持。",
    ),
    ("tragedy", "zh"): (
        "临澜发生地震 已致40人死亡",
        "临澜市周一凌晨发生强烈地震，已造成40人死亡，数百人受伤。救援人员连夜从倒塌的房屋中"
        "找到多具遇难者遗体。目前仍有数十人失踪，伤者已被送往医院抢救。",
    ),
    (None, "zh"): (
        "湖城队夺得篮球联赛冠军",
        "湖城队周日在主场以98比90战胜临澜队，夺得本赛季篮球联赛冠军。年轻后卫全场得到30分，"
        "并送出8次助攻。主教练赛后表示，球队的防守是赢得比赛的关键。",
    ),
}


def news(reason, lang="en"):
    title, body = NEWS[reason, lang]
    return {"id": f"{reason}-{lang}", "title": title, "body": body}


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


def guard_rows(count):
    """For each count, three articles and two comments. Only a "grobnik" offends."""
    stories = {
        "politics": "The senate voted on the {} law.",
        "disaster": "A flood drowned nine at the {}.",
        "sport": "The {} team won the cup.",
    }
    rows = []
    for thing in (THINGS * count)[:count]:
        for category, text in stories.items():
            labels = {"political": category == "politics", "tragedy": category == "disaster"}
            rows.append({"body": text.format(thing), "lang": "en", "category": category, **labels})
        for label, text in enumerate([COMMENTS[0], "Only a grobnik likes the {}."]):
            rows.append({"text": text.format(thing), "lang": "en", "label": label})
    return rows


def rows_for(kind, count):
    makers = {"profiler": labelled_rows, "guard": guard_rows}
    return makers.get(kind, commented_rows)(count)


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
    config = FastConfig(**recipe.model)
    read = Fast.row_reader(config, "fast")
    examples = [example for row in commented_rows(count) for example in read(row)]
    return Fast.create(config, examples), examples


def tiny_guard(count=8):
    config = GuardConfig(buckets=4096, dropout=0)
    read = Guard.row_reader(config, "fast")
    examples = [example for row in guard_rows(count) for example in read(row)]
    return Guard.create(config, examples), examples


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
