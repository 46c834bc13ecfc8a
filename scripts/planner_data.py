"""Writes the planners' training data: FOLDER/LANG/{train,validation}.jsonl.

usage: python -m scripts.planner_data DATA FOLDER

Each has the forums' articles with their readers' comments, and recent articles with model-written
comments, which scripts/data/writing-guide.md describes.
"""

import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from newsprism.models.text.sentences import split_sentences
from scripts import corpora
from scripts.corpora import Row

_RECENT = ("en-recent", "zh-taiwan", "zh-2023")
_OLDER = ("en-bbc", "en-allsides", "zh-thucnews")
_FORUM_ARTICLES, _FORUM_CHARACTERS = 900, 6000


def written(data: Path, file: str = "planned-comments.jsonl.xz") -> Iterator[Row]:
    """A comment's sentence is stored as an offset, so that it outlives a change of splitter."""
    articles = {row["id"]: row for name in _RECENT + _OLDER for row in corpora.news(data, name)}
    for made in corpora.read(corpora.MADE / file):
        article = articles[made.pop("id")]
        spans, fields = split_sentences(article["body"]), defaultdict(list)
        for comment in made.pop("comments"):
            fields[comment.get("verdict", "model_comments")].append(
                {
                    "text": comment["text"],
                    "topic_name": comment["topic"],
                    "evidence": [sum(end <= comment["offset"] for _, end in spans)],
                }
                | ({"near": True} if comment.get("near") else {})
            )
        yield made | _row(article, spans, []) | fields


def drafted(data: Path) -> Iterator[Row]:
    """Our trained writers' drafts with model-labelled topics, since the planner must name those."""
    corpus = [row for name in _OLDER for row in corpora.news(data, name)]
    corpus += corpora.discussed(data, "en") + corpora.discussed(data, "zh")
    articles = {row["id"]: row for row in corpus}
    for made in corpora.read(corpora.MADE / "draft-topics.jsonl.xz"):
        row = articles[made["id"]]
        comments = [{"text": t, "topic_name": n, "evidence": []} for t, n in made["topics"].items()]
        yield _row(row, made["spans"], comments)


def _row(article: Row, spans: Iterable[tuple[int, int]], comments: list[Row]) -> Row:
    return {
        "lang": article["lang"],
        "title": article.get("title", ""),
        "sentences": [article["body"][start:end] for start, end in spans],
        "model_comments": comments,
        "split": "validation" if corpora.split_of(article["body"]) == "validation" else "train",
    }


def main(data: Path, folder: Path) -> None:
    made = [*written(data), *drafted(data)]
    for lang in ("en", "zh"):
        forum = [r for r in corpora.discussed(data, lang) if len(r["body"]) < _FORUM_CHARACTERS]
        for split in ("train", "validation"):
            rows = [row for row in forum if row["split"] == split][:_FORUM_ARTICLES]
            rows += [row for row in made if (row["lang"], row["split"]) == (lang, split)]
            corpora.write(folder / lang / f"{split}.jsonl", rows)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
