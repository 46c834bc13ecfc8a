"""What happens to an article before any model reads it: cleaning, language and sentences."""

from collections.abc import Sequence

from newsprism.models.article import LANGUAGES, Article, Notice, Result
from newsprism.models.profiler.predictor import SplitArticle
from newsprism.models.text.cleaning import fix_mojibake, replace_surrogates, strip_html
from newsprism.models.text.language import detect_language, normalize_language
from newsprism.models.text.sentences import split_sentences

# A sentence costs a model about as much as a short line does, however short it is.
FREE_SENTENCES, CHARACTERS_PER_SENTENCE = 1000, 30


def sentence_limit(characters: int) -> int:
    """The most sentences that a body of this length is given."""
    return max(FREE_SENTENCES, characters // CHARACTERS_PER_SENTENCE)


def prepare(article: Article) -> tuple[Result, SplitArticle]:
    """A result that lacks only the models' answers, and the text for them to read."""
    warnings = []
    given = (article.id, article.title, article.body)
    identifier, title, body = map(replace_surrogates, given)
    if (identifier, title, body) != given:
        warnings.append(Notice("invalid_unicode", "Half a character was replaced by U+FFFD."))

    title = _clean(title, [])
    if article.sentences:
        sentences = [replace_surrogates(sentence) for sentence in article.sentences]
        spans = _find(sentences, body)
        if spans is None:
            body = "\n".join(sentences)
            spans = _find(sentences, body)
            message = "The sentences are not the body's own; offsets refer to cleaned_body."
            warnings.append(Notice("body_replaced", message))
    else:
        spans = None
        body = _clean(body, warnings)

    lang = normalize_language(replace_surrogates(article.lang or "")) or _detect(title, body)
    if lang not in LANGUAGES:
        spans = []
        message = "The text is neither English nor Chinese, so it was not analysed."
        warnings.append(Notice("unsupported_language", message))
    elif spans is None:
        spans = split_sentences(body)
    if spans and len(spans) > (limit := sentence_limit(len(body))):
        message = f"Short sentences were joined: {len(spans):,} is over the limit of {limit:,}."
        warnings.append(Notice("sentences_joined", message))
        spans = _join_short(spans, len(body) / (limit - 1))

    cleaned = None if body == article.body else body
    result = Result(identifier, lang, title, cleaned_body=cleaned, warnings=warnings)
    return result, SplitArticle(title, body, spans)


def _clean(text: str, warnings: list[Notice]) -> str:
    if (plain := strip_html(mended := fix_mojibake(text))) != mended:
        warnings.append(Notice("html_removed", "HTML was removed; offsets refer to cleaned_body."))
    if mended != text:
        message = "Wrongly decoded characters were mended; offsets refer to cleaned_body."
        warnings.append(Notice("mojibake_fixed", message))
    return plain


def _detect(title: str, body: str) -> str:
    # A short body may not show its language; a long one outvotes a title in another.
    return detect_language(body if len(body) > 200 else f"{title}\n{body}")


def _join_short(spans: list[tuple[int, int]], least: float) -> list[tuple[int, int]]:
    """Each span takes in those that start within `least` characters of its own start."""
    joined = [spans[0]]
    for start, end in spans[1:]:
        if start - joined[-1][0] < least:
            joined[-1] = (joined[-1][0], end)
        else:
            joined.append((start, end))
    return joined


def _find(sentences: Sequence[str], body: str) -> list[tuple[int, int]] | None:
    spans, end = [], 0
    for sentence in sentences:
        start = body.find(sentence, end)
        if start < 0:
            return None
        end = start + len(sentence)
        spans.append((start, end))
    return spans
