"""The records that flow through every step: an Article goes in and a Result comes out."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from typing import Any

from newsprism.models.errors import InvalidArticle

ROLES = (
    "main_event",
    "consequence",
    "previous_event",
    "current_context",
    "historical_event",
    "anecdotal_event",
    "evaluation",
    "expectation",
    "none",
)
LANGUAGES = ("en", "zh")
# The warnings that commenting adds.
COMMENT_NOTICES = ("fewer_comments", "earlier_comments", "llm_rejected")


def content_digest(*parts: str) -> str:
    """A hex digest that depends on the text alone, on every machine and in every process."""
    joined = "\0".join(parts).encode("utf-8", "surrogatepass")
    return hashlib.blake2b(joined, digest_size=8).hexdigest()


@dataclass(frozen=True)
class Article:
    """A news article: a body, or its own `sentences` in place of one.

    Sentences are kept as given, and `body` becomes them joined by line breaks. A missing `id`
    is derived from the content, and a missing `lang` is detected.
    """

    id: str = ""
    title: str = ""
    body: str = ""
    lang: str | None = None
    sentences: Sequence[str] | None = None

    def __post_init__(self) -> None:
        if isinstance(self.id, int) and not isinstance(self.id, bool):
            object.__setattr__(self, "id", str(self.id))
        for name in ("id", "title", "body", "lang"):
            value = getattr(self, name)
            if value is None and name != "lang":
                object.__setattr__(self, name, "")
            elif value is not None and not isinstance(value, str):
                raise InvalidArticle(name, f"must be text, not {type(value).__name__}")
        if self.sentences is not None:
            self._adopt_sentences()
        if not self.body or self.body.isspace():
            raise InvalidArticle("body", "is missing or empty")
        if not self.id:
            object.__setattr__(self, "id", content_digest(self.title, self.body))

    @classmethod
    def from_fields(cls, row: Mapping[str, Any]) -> "Article":
        """The article in a mapping that uses these field names; other keys are ignored."""
        return cls(**{item.name: row[item.name] for item in fields(cls) if item.name in row})

    def _adopt_sentences(self) -> None:
        given = self.sentences
        if not isinstance(given, list | tuple) or not all(isinstance(s, str) for s in given):
            raise InvalidArticle("sentences", "must be a list of texts")
        if not all(sentence.strip() for sentence in given):
            raise InvalidArticle("sentences", "holds an empty sentence")
        object.__setattr__(self, "sentences", tuple(given) or None)
        if given and not self.body.strip():
            object.__setattr__(self, "body", "\n".join(given))


@dataclass(slots=True)
class Sentence:
    """`body[start:end] == text`. `probabilities` follows the order of ROLES."""

    text: str
    start: int
    end: int
    role: str
    confidence: float
    probabilities: list[float]
    speech: bool
    subtopic: int


@dataclass(slots=True)
class Comment:
    """`evidence` indexes the article's sentences. `score` orders one article's comments."""

    text: str
    topic: int
    topic_words: list[str]
    score: float
    evidence: list[int]
    machine_generated: bool = True
    topic_name: str | None = None  # None in results that release 0.1.0 stored


@dataclass(slots=True)
class Notice:
    """A warning about one article: a stable `code` for programs and a `message` for people."""

    code: str
    message: str


@dataclass(slots=True)
class Result:
    """One article's analysis. A task not asked for gives None; one that found nothing, []."""

    id: str
    lang: str
    title: str
    cleaned_body: str | None = None
    sentences: list[Sentence] | None = None
    comments: list[Comment] | None = None
    withheld: str | None = None
    warnings: list[Notice] = field(default_factory=list)
    models: dict[str, str | None] = field(
        default_factory=lambda: {"profiler": None, "commenter": None, "guard": None}
    )
    withheld_confidence: float | None = None  # the guard's, from 0 to 1, where it withheld

    def to_dict(self) -> dict[str, Any]:
        """The result in the shape that JSON and Parquet share."""
        return asdict(self)

    def _repr_html_(self) -> str:
        """What a notebook shows."""
        from newsprism.models.notebook import as_html

        return as_html(result=self, comment_note=comment_note)

    @classmethod
    def from_dict(cls, row: Mapping[str, Any]) -> "Result":
        """The inverse of `to_dict`; other keys, such as a batch row's source, are ignored."""
        sentences, comments = row["sentences"], row["comments"]
        return cls(
            id=row["id"],
            lang=row["lang"],
            title=row["title"],
            cleaned_body=row["cleaned_body"],
            sentences=None if sentences is None else [Sentence(**s) for s in sentences],
            comments=None if comments is None else [Comment(**c) for c in comments],
            withheld=row["withheld"],
            warnings=[Notice(**w) for w in row["warnings"]],
            models=dict(row["models"]),
            withheld_confidence=row.get("withheld_confidence"),
        )


def comment_note(comment: Comment, result: Result) -> str:
    """Its topic and evidence. Comments of release 0.1.0 have no name and answer no one sentence."""
    numbers = [str(index + 1) for index in comment.evidence if result.sentences]
    if comment.topic_name:
        uses = f", and uses {', '.join(numbers[1:])}" if numbers[1:] else ""
        return comment.topic_name + (f" · answers sentence {numbers[0]}{uses}" if numbers else "")
    words = f" ({', '.join(comment.topic_words[:4])})" if comment.topic_words else ""
    noun = "sentences" if numbers[1:] else "sentence"
    return f"topic {comment.topic}{words}" + (
        f" · from {noun} {', '.join(numbers)}" if numbers else ""
    )
