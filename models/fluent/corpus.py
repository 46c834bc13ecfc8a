"""The sentences that `fluent` may be shown, and the comments that it learns from."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

from newsprism.models.article import ROLES, Sentence
from newsprism.models.commenter.corpus import Verdicts, find_focus
from newsprism.models.commenter.source import first_words
from newsprism.models.fluent.config import FluentConfig
from newsprism.models.text.boilerplate import is_boilerplate
from newsprism.models.text.cleaning import drop_invisible
from newsprism.models.text.words import split_words

_SENTENCE_WORDS = range(7, 56)  # shorter ones are mostly headings, and longer ones lists
_SCANNED = 4  # times `candidate_sentences`
_CHARACTERS_PER_WORD = 8


@dataclass
class Story:
    """A title, and the sentences that saliency chooses among, with their indices and roles."""

    title: str
    sentences: list[str]
    indices: list[int]
    roles: list[int]
    sizes: list[int]  # in words

    def fit(self, wanted: Iterable[int], config: FluentConfig) -> list[int]:
        """As many of the wanted sentences as there is room to show, the story's lead first."""
        main = ROLES.index("main_event")
        shown = [self.roles.index(main) if main in self.roles[:3] else 0]
        for index in wanted:
            room = config.shown_words - sum(self.sizes[at] for at in shown)
            if index not in shown and self.sizes[index] <= room:
                shown.append(index)
        return shown[: config.shown_sentences]


@dataclass
class Thread(Story):
    """A story with comments. `focus` has the shown sentence that each responds to."""

    shown: list[int] = field(default_factory=list)
    comments: list[str] = field(default_factory=list)
    focus: list[int] = field(default_factory=list)
    verdicts: list[bool | None] = field(default_factory=list)
    # For readers' comments: how many respond to each sentence. A model's teach no saliency.
    responses: list[int] = field(default_factory=list)


def read_story(title: str, sentences: Sequence[Sentence], config: FluentConfig) -> Story:
    """Boilerplate is never a candidate."""
    story = Story(_cut(title, config.title_words), [], [], [], [])
    every = ((index, s) for index, s in enumerate(sentences) if not is_boilerplate(s))
    told = list(islice(every, _SCANNED * config.candidate_sentences))
    for usual in (True, False):
        for index, sentence in told:
            size = len(first_words(sentence.text, _SENTENCE_WORDS.stop))
            if size and (size in _SENTENCE_WORDS or not usual):
                story.sentences.append(_cut(sentence.text, _SENTENCE_WORDS.stop))
                story.indices.append(index)
                story.roles.append(ROLES.index(sentence.role))
                story.sizes.append(size)
            if len(story.sentences) == config.candidate_sentences:
                break
        if story.sentences:
            break
    return story


def threads(
    story: Story, comments: Verdicts, config: FluentConfig, by_readers: bool
) -> list[Thread]:
    """The comments in groups, each shown the sentences that its comments respond to."""
    parts = {at: set(split_words(text.lower())) for at, text in enumerate(story.sentences)}
    groups = -(-len(comments) // config.comments_per_example) if parts else 0
    made = []
    for group in range(groups):
        own = list(comments)[group::groups]
        split = [split_words(text) for text in own]
        touched = Counter(at for words in split if (at := find_focus(words, parts, -1)) >= 0)
        shown = sorted(story.fit([*(at for at, _ in touched.most_common()), *parts], config))
        focus = [find_focus(words, {at: parts[at] for at in shown}, shown[0]) for words in split]
        responses = [touched[at] for at in parts] if by_readers else []
        verdicts = [comments[text] for text in own]
        thread = Thread(**vars(story), shown=shown, comments=own, focus=focus, verdicts=verdicts)
        made.append(replace(thread, responses=responses))
    return made


def _cut(text: str, words: int) -> str:
    """On one line, since a line break closes each part of the prompt."""
    return " ".join(drop_invisible(text)[: words * _CHARACTERS_PER_WORD].split())
