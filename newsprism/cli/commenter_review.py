"""What `newsprism eval commenter` gives besides numbers: topics, drafts and a plot."""

import io
from collections import Counter
from collections.abc import Callable, Sequence

from newsprism.cli.pipes import tell
from newsprism.cli.topic_plot import topic_plot
from newsprism.models.analyzer import Analyzer
from newsprism.models.article import Article, Result
from newsprism.models.commenter.planner.story import Story
from newsprism.models.errors import UsageError
from newsprism.models.evaluation.measures import Judge
from newsprism.models.evaluation.topic_map import map_comments
from newsprism.models.labels import one_line
from newsprism.runtime import storage
from newsprism.runtime.table.export import write_jsonl

Rows = Sequence[tuple[Article, list[str], Result]]


def load_judge() -> Judge | None:
    try:
        return Judge()
    except UsageError as error:
        cause = str(error).partition("\n")[0]
        tell(f"Going on without Match (--no-match skips it): {cause}")
        return None


def list_topics(analyzer: Analyzer, rows: Rows, say: Callable[[str], None]) -> None:
    for lang in _languages(analyzer, rows):
        used = Counter(c.topic for *_, r in rows if r.lang == lang for c in r.comments or ())
        say(f"\nTopics ({lang}): number, comments written, name, top words")
        for topic, (name, *words) in enumerate(_topic_words(analyzer, lang)):
            say(f"{topic:>4} {used[topic]:>6}  {one_line(name):<16}{one_line(', '.join(words))}")


def write_drafts(rows: Rows, location: str) -> None:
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
    storage.write_bytes(storage.normalize(location), lines.getvalue())
    tell(f"wrote {location}")


def write_plot(analyzer: Analyzer, rows: Rows, location: str) -> None:
    """Each language has topics of its own, so only the data's commonest is plotted."""
    lang = next(iter(_languages(analyzer, rows)), "")
    profiled = analyzer.profile([article for article, _, result in rows if result.lang == lang])
    threads = (readers for _, readers, result in rows if result.lang == lang)
    stories = zip(threads, map(Story.of, profiled), strict=True)
    comments = [(text, story) for readers, story in stories for text in readers]
    if not (comments and (points := map_comments(analyzer.planners[lang], comments))):
        raise UsageError("--plot needs readers' comments, and the data has too few.")
    title = f"{len(points):,} readers' comments ({lang}) by topic: t-SNE of the mean of q(z|y)"
    svg = topic_plot(points, _topic_words(analyzer, lang), title)
    storage.write_bytes(storage.normalize(location), svg.encode())
    tell(f"wrote {location}")


def _languages(analyzer: Analyzer, rows: Rows) -> list[str]:
    """Those of the data that have a planner, the commonest first."""
    counts = Counter(result.lang for *_, result in rows if result.lang in analyzer.planners)
    return [lang for lang, _ in counts.most_common()]


def _topic_words(analyzer: Analyzer, lang: str) -> list[list[str]]:
    """Each topic's name, and then its words."""
    return [
        [topic.name, *(word for word in topic.words if not analyzer.policy.blocks(word))]
        for topic in analyzer.planners[lang].config.topics
    ]
