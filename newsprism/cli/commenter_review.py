"""What `newsprism eval commenter` gives besides numbers: topics, drafts and a plot."""

import io
from collections import Counter
from collections.abc import Callable, Sequence

from newsprism.cli.pipes import tell
from newsprism.models.analyzer import LocalAnalyzer
from newsprism.models.article import Article, Result
from newsprism.models.commenter.planner.story import Story
from newsprism.models.errors import UsageError
from newsprism.models.evaluation.measures import Judge
from newsprism.models.labels import one_line
from newsprism.runtime import storage
from newsprism.runtime.table.export import write_jsonl

EvaluatedRows = Sequence[tuple[Article, list[str], Result]]


def load_judge() -> Judge | None:
    try:
        return Judge()
    except UsageError as error:
        cause = str(error).partition("\n")[0]
        tell(f"Going on without Match (--no-match skips it): {cause}")
        return None


def list_topics(analyzer: LocalAnalyzer, rows: EvaluatedRows, say: Callable[[str], None]) -> None:
    for lang in _languages(analyzer, rows):
        used = Counter(c.topic for *_, r in rows if r.lang == lang for c in r.comments or ())
        say(f"\nTopics ({lang}): number, comments written, name, top words")
        for topic, (name, *words) in enumerate(_topic_words(analyzer, lang)):
            say(f"{topic:>4} {used[topic]:>6}  {one_line(name):<16}{one_line(', '.join(words))}")


def write_drafts(rows: EvaluatedRows, location: str) -> None:
    """For a person or a model to judge them from."""
    lines = io.BytesIO()
    for article, readers, result in rows:
        row = {
            "id": result.id,
            "title": result.title,
            "body": result.cleaned_body or article.body,
            "readers": readers,
            "result": result.to_dict(),
        }
        write_jsonl([row], lines)
    storage.write_bytes(location, lines.getvalue())
    tell(f"wrote {location}")


def write_plot(analyzer: LocalAnalyzer, rows: EvaluatedRows, location: str) -> None:
    """Each language has topics of its own, so only the data's commonest is plotted."""
    from newsprism.models.evaluation.topic_map import topic_map

    lang = _languages(analyzer, rows)[0]
    profiled = analyzer.profile([article for article, _, result in rows if result.lang == lang])
    threads = (readers for _, readers, result in rows if result.lang == lang)
    stories = zip(threads, map(Story.of, profiled), strict=True)
    comments = [(text, story) for readers, story in stories for text in readers]
    svg = topic_map(analyzer.planners[lang], comments, _topic_words(analyzer, lang))
    storage.write_bytes(location, svg)
    tell(f"wrote {location}")


def _languages(analyzer: LocalAnalyzer, rows: EvaluatedRows) -> list[str]:
    """Those of the data that have a planner, the commonest first."""
    counts = Counter(result.lang for *_, result in rows if result.lang in analyzer.planners)
    return [lang for lang, _ in counts.most_common()]


def _topic_words(analyzer: LocalAnalyzer, lang: str) -> list[list[str]]:
    """Each topic's name, and then its words."""
    return [
        [topic.name, *(word for word in topic.words if not analyzer.policy.blocks(word))]
        for topic in analyzer.planners[lang].config.topics
    ]
