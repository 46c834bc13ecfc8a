"""What the critic is told of a draft beside the whole article, which the writer has not read."""

from itertools import pairwise

from newsprism.models.commenter.check import tokens
from newsprism.models.commenter.planner.story import Story
from newsprism.models.text.runs import runs
from newsprism.models.text.terms import content_terms, is_content_term, terms

SIGNS = 10


def signs(text: str, story: Story, focus: int) -> list[float]:
    """Each is about 0 to 1. A question in the words of a sentence that the writer never saw is
    likely to be answered there."""
    words, content = tokens(text), content_terms(text)
    own = story.content.get(focus, set())
    shown = own | story.content[story.answerable[0]] | content_terms(story.title)
    unseen = content - shown
    elsewhere = max(len(unseen & sentence) for sentence in story.content.values())
    said = [term for term in terms(text) if is_content_term(term)]
    pairs = list(pairwise(words))
    asks, size = text.endswith(("?", "？")), max(len(content), 1)
    return [
        asks,
        asks * min(elsewhere, 3) / 3,
        asks * len(content & shown) / size,
        min(elsewhere, 3) / 3,
        len(content & own) / size,
        len(unseen) / size,
        min(len(said) - len(set(said)), 2) / 2,
        min(len(pairs) - len(set(pairs)), 2) / 2,
        len(runs(words) & runs(tokens(story.told[focus]))) / max(len(words) - 3, 1),
        min(len(words) / 25, 2),
    ]
