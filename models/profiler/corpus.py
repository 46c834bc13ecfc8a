"""Labelled articles, from JSON Lines rows or from NewsDiscourse's published files."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from newsprism.models.article import ROLES
from newsprism.models.errors import InvalidArticle
from newsprism.models.profiler.windows import windows
from newsprism.models.text.cleaning import replace_surrogates
from newsprism.models.text.sentences import split_sentences

_NEWSDISCOURSE_ROLES = {
    "Main": "main_event",
    "Main_Consequence": "consequence",
    "Cause_Specific": "previous_event",
    "Cause_General": "current_context",
    "Distant_Historical": "historical_event",
    "Distant_Anecdotal": "anecdotal_event",
    "Distant_Evaluation": "evaluation",
    "Distant_Expectations_Consequences": "expectation",
    "NA": "none",
}
_TEXT_LINE = re.compile(r"^(H|S\d+)[ \t]+(.*\S)", re.MULTILINE)
_LABEL_LINE = re.compile(r"^T\d+\t(\w+) [^\t]*\t\s*(S\d+)", re.MULTILINE)


@dataclass
class LabelledArticle:
    """Per sentence: its text, its index in ROLES, whether it is speech, and a teacher's
    probabilities. The last three are None where the data does not give them."""

    title: str
    sentences: list[str]
    roles: list[int | None]
    speech: list[bool | None]
    probabilities: list[list[float] | None]

    @property
    def is_labelled(self) -> bool:
        return any(role is not None for role in self.roles)

    def targets(self) -> list[list[float]]:
        """What to learn for each sentence: the teacher's probabilities, or else its one role.
        Without a role it is all zeros, which adds nothing to a loss."""
        return [
            soft or [float(role == other) for other in range(len(ROLES))]
            for role, soft in zip(self.roles, self.probabilities, strict=True)
        ]

    def windows(self) -> "list[LabelledArticle]":
        """The article in the parts that prediction would read it in, but for any without a role."""
        parts = (
            LabelledArticle(
                self.title,
                [self.sentences[index] for index in lead + own],
                [self.roles[index] for index in lead + own],
                [self.speech[index] for index in lead + own],
                [self.probabilities[index] for index in lead + own],
            )
            for lead, own in windows(list(range(len(self.sentences))))
        )
        return [part for part in parts if part.is_labelled]


def parse_row(row: Mapping[str, Any]) -> LabelledArticle:
    """`{"title", "sentences": [{"text", "role", "speech", "probabilities"}]}`, as a Result is.

    A sentence without a role, which may be plain text, is read as context for the others. So is
    the rest of a `body` that holds them.
    """
    title, given = row.get("title") or "", row.get("sentences")
    if not isinstance(title, str):
        raise InvalidArticle("title", "must be text")
    if not isinstance(given, list) or not all(isinstance(s, dict | str) for s in given):
        raise InvalidArticle("sentences", 'must be a list of {"text": ..., "role": ...} objects')
    sentences = [s if isinstance(s, dict) else {"text": s} for s in given]
    for index, sentence in enumerate(sentences):
        _check_sentence(sentence, f"sentences[{index}]")
    if isinstance(body := row.get("body"), str):
        sentences = _in_context(sentences, body)
    return LabelledArticle(
        title=replace_surrogates(title),
        sentences=[replace_surrogates(s["text"]) for s in sentences],
        roles=[ROLES.index(s["role"]) if s.get("role") else None for s in sentences],
        speech=[s.get("speech") for s in sentences],
        probabilities=list(map(_taught, sentences)),
    )


def _taught(sentence: Mapping[str, Any]) -> list[float] | None:
    """A teacher's probabilities, unless someone has corrected or removed the role since."""
    soft, role = sentence.get("probabilities"), sentence.get("role")
    return soft if soft and role and soft[ROLES.index(role)] == max(soft) else None


def _in_context(sentences: list[dict[str, Any]], body: str) -> list[dict[str, Any]]:
    whole: list[dict[str, Any]] = []
    for sentence in sentences:
        before, found, body = body.partition(sentence["text"])
        if not found:
            return sentences
        whole += [*_unlabelled(before), sentence]
    return whole + _unlabelled(body)


def _unlabelled(text: str) -> list[dict[str, Any]]:
    return [{"text": text[start:end]} for start, end in split_sentences(text)]


def _check_sentence(sentence: Mapping[str, Any], where: str) -> None:
    text, role, soft = sentence.get("text"), sentence.get("role"), sentence.get("probabilities")
    if not isinstance(text, str) or not text.strip():
        raise InvalidArticle(f"{where}.text", "is missing or empty")
    if role not in (*ROLES, None, ""):
        raise InvalidArticle(f"{where}.role", f"is {role!r}; the roles are {', '.join(ROLES)}")
    if not isinstance(sentence.get("speech"), bool | None):
        raise InvalidArticle(f"{where}.speech", "must be true or false")
    if soft is not None and not (
        isinstance(soft, list)
        and len(soft) == len(ROLES)
        and all(isinstance(p, int | float) and p >= 0 for p in soft)
        and math.isclose(sum(soft), 1, abs_tol=0.05)
    ):
        raise InvalidArticle(f"{where}.probabilities", "must be nine numbers that sum to 1")


def newsdiscourse_row(text: str, annotations: str) -> dict[str, Any]:
    """A row for `parse_row`, from an article's .txt file and its brat .ann file."""
    lines = dict(_TEXT_LINE.findall(text))
    title = lines.pop("H", "")
    sentences = {key: {"text": line, "role": None, "speech": False} for key, line in lines.items()}
    for label, key in _LABEL_LINE.findall(annotations):
        if key in sentences and label == "Speech":
            sentences[key]["speech"] = True
        elif key in sentences:
            sentences[key]["role"] = _NEWSDISCOURSE_ROLES.get(label, label)
    return {"title": title, "sentences": list(sentences.values())}
