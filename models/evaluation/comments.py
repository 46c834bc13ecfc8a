"""Every automatic measure of a commenter, beside the readers' own on the same articles."""

from collections import Counter
from collections.abc import Sequence

from newsprism.models.article import Article, Result
from newsprism.models.evaluation import measures
from newsprism.models.text.words import split_words

_READERS_COMMENTS = 10  # of each article, so that one long thread does not decide their score


def assess_comments(
    rows: Sequence[tuple[Article, list[str], Result]], judge: measures.Judge | None
) -> dict[str, float]:
    """Each row is an article, its readers' comments and its result. Match needs a `judge`."""
    from newsprism.models.evaluation import overlap  # importing nltk takes a second

    answered = [(a, real, [c.text for c in r.comments]) for a, real, r in rows if r.comments]
    if not answered:
        return {}
    articles, readers, written = (list(column) for column in zip(*answered, strict=True))
    withheld = Counter(result.withheld for _, _, result in rows if result.withheld)
    drafts = [[_words(text) for text in own] for own in written]
    best, every = [own[0] for own in drafts], [draft for own in drafts for draft in own]
    found = {
        "articles": len(rows),
        **{f"withheld/{reason}": count for reason, count in sorted(withheld.items())},
        "articles_measured": len(answered),
        "comments_per_article": len(every) / len(answered),
        "served": measures.served([result for *_, result in rows]),
        "frames": measures.frames([text for own in written for text in own]),
        "topics_in_use": len({(r.lang, c.topic) for _, _, r in rows for c in r.comments or ()}),
    }
    if profiled := [result for *_, result in rows if result.comments and result.sentences]:
        found["reach"] = measures.reach(profiled)
    groups = {"": written, "readers/": [own[:_READERS_COMMENTS] for own in readers]}
    leads = [f"{a.title}\n{a.body[: measures.MATCH_CHARACTERS]}" for a in articles]
    vectors = judge.embed(leads) if judge else None
    for prefix, comments in groups.items():
        if not (owners := [index for index, own in enumerate(comments) for _ in own]):
            continue
        if judge and vectors is not None:
            embedded = judge.embed([text for own in comments for text in own])
            found[f"{prefix}match"] = measures.match(vectors, embedded, owners)
        texts = [f"{article.title}\n{article.body}" for article in articles]
        found[f"{prefix}copied"] = measures.copied(texts, comments)
        found[f"{prefix}stock"] = measures.stock([article.title for article in articles], comments)
    if references := [[_words(text) for text in own] for own in readers if own]:
        compared = [own for own, real in zip(best, readers, strict=True) if real]
        for measure in (overlap.rouge_l, overlap.cider, overlap.meteor):
            found[measure.__name__] = measure(compared, references)
    return found | {
        **{f"distinct_{n}": overlap.distinct(best, n) for n in (3, 4)},
        **{f"m_distinct_{n}": overlap.distinct(every, n) for n in (3, 4)},
        "self_bleu": overlap.self_bleu(drafts),
    }


def _words(text: str) -> list[str]:
    return split_words(text.lower())
