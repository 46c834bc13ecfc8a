"""Results as text for a terminal. Colour only repeats what the words say."""

import io
import re
import sys
from collections.abc import Iterable, Iterator

from rich.cells import cell_len, chop_cells
from rich.console import Console
from rich.text import Text

from newsprism.models.article import Comment, Result, Sentence, comment_note
from newsprism.models.labels import ROLE_LABELS, one_line, why_withheld
from newsprism.models.text.lexicon import HAN

_STYLES = {
    "main_event": "bold",
    "consequence": "red",
    "previous_event": "yellow",
    "current_context": "green",
    "historical_event": "blue",
    "anecdotal_event": "bright_magenta",
    "evaluation": "cyan",
    "expectation": "magenta",
    "none": "dim",
}
_SPEECH = "»"
_LABEL_WIDTH = max(map(len, _STYLES))
_WIDEST_PAGE, _NARROWEST_COLUMN = 120, 20
# A line may break after a space, or between Chinese characters, but not before a closing mark.
_UNBREAKABLE = re.compile(f"[“（《「]*(?:[{HAN}][，。、；：！？”）》」]*|[^ {HAN}]+) ?")


def utf8_console() -> Console:
    """Standard output, after setting both streams to UTF-8, whatever the locale."""
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    return Console(markup=False, emoji=False, highlight=False)


def show(console: Console, results: Iterable[tuple[Result, dict[str, str | None]]]) -> None:
    """Print each result with its kept fields as it arrives, and then the legend."""
    labelled = False
    for result, kept in results:
        page = _Page(console)
        page.add_result(result, kept)
        page.print()
        labelled = labelled or bool(result.sentences)
    if labelled:
        page = _Page(console)
        page.add_legend()
        page.print()


class _Page:
    """Lines built from Text objects, which rich never reads as markup."""

    def __init__(self, console: Console) -> None:
        self._console = console
        self._width = min(console.width, _WIDEST_PAGE)
        self._lines: list[Text] = []

    def print(self) -> None:
        self._console.print(Text("\n").join([*self._lines, Text()]), soft_wrap=True)

    def add_result(self, result: Result, kept: dict[str, str | None]) -> None:
        self._lines.append(Text("━" * self._width, "dim"))
        self._add(result.title.strip() or "(no title)", "bold")
        facts = [("id", result.id), ("language", result.lang), *kept.items()]
        self._add(" · ".join(f"{k} {v}" for k, v in facts if v is not None), "dim")
        for warning in result.warnings:
            self._add(f"{warning.message} ({warning.code})", margin=Text("warning: ", "yellow"))
        if result.sentences:
            self._add_sentences(result.sentences)
        if result.comments:
            self._add_comments(result.comments, result)
        elif result.comments is not None or result.withheld:
            reason = result.withheld or "no_good_candidate"
            self._lines.append(Text())
            why = why_withheld(reason, result.withheld_confidence)
            self._add(f"No comments: {why.lower()}.", "italic")

    def add_legend(self) -> None:
        self._add("Legend", "bold")
        entries = [(r.replace("_", " "), style, ROLE_LABELS[r][1]) for r, style in _STYLES.items()]
        entries += [(_SPEECH, "", "Quoted or reported speech"), ("%", "", "Confidence in the role")]
        for label, style, meaning in entries:
            self._add(meaning, margin=Text.assemble("  ", (label.ljust(_LABEL_WIDTH), style), "  "))

    def _add_sentences(self, sentences: list[Sentence]) -> None:
        digits = max(2, len(str(len(sentences))))
        subtopic = None
        for number, sentence in enumerate(sentences, 1):
            if sentence.subtopic != subtopic:
                subtopic = sentence.subtopic
                self._lines += [Text(), Text(f"── subtopic {subtopic + 1}", "dim")]
            style = _STYLES[sentence.role]
            margin = Text.assemble(
                (f"{number:>{digits}} ", "dim"),
                (sentence.role.replace("_", " ").ljust(_LABEL_WIDTH), style),
                (f" {sentence.confidence:>4.0%} ", "dim"),
                f"{_SPEECH} " if sentence.speech else "  ",
            )
            self._add(sentence.text, style, margin)

    def _add_comments(self, comments: list[Comment], result: Result) -> None:
        self._lines.append(Text())
        self._add("Comment candidates (machine-generated)", "bold")
        for comment in comments:
            self._add(comment.text, margin=Text(" • "))
            self._add(comment_note(comment, result), "dim", Text("   "))

    def _add(self, text: str, style: str = "", margin: Text | None = None) -> None:
        """Wrap the text into a column to the right of `margin`."""
        margin = margin or Text()
        indent = Text(" " * margin.cell_len)
        width = max(self._width - margin.cell_len, _NARROWEST_COLUMN)
        for line in _wrap(one_line(text), width):
            self._lines.append(Text.assemble(margin, (line, style)))
            margin = indent


def _wrap(text: str, width: int) -> Iterator[str]:
    line = ""
    for word in _UNBREAKABLE.findall(text):
        if line and cell_len(line + word.rstrip()) > width:
            yield line.rstrip()
            line = ""
        line += word
        if cell_len(word.rstrip()) > width:
            *full, line = chop_cells(word, width)
            yield from full
    yield line.rstrip()
