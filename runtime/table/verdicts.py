"""An editor's verdicts on drafts: one small object each, in a folder for each article's id.

A verdict names its draft by text and never by place, and keeps the story that it was given on. So
it outlives any rewrite of the data files, needs no lease, and two editors overwrite each other only
on the same draft.
"""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal, TypeVar

from pydantic import TypeAdapter

from newsprism.models.article import Comment, content_digest
from newsprism.models.errors import UsageError
from newsprism.runtime import storage
from newsprism.runtime.storage import StoredObject
from newsprism.runtime.table.folder import OutputFolder
from newsprism.runtime.table.schema import StoredRow

T = TypeVar("T")

THREADS = 8
_TEXT_COLUMNS = ("sentences", "cleaned_body")
_ABOUT_ONE_RUN = ("comments", "warnings")


@dataclass(frozen=True)
class Verdict:
    """`text` is the editor's wording, and `story` names the object with the article's text.

    `article` has the row's other columns as they were, so that filters still apply to it.
    """

    state: Literal["accepted", "edited", "rejected"]
    text: str
    at: datetime
    draft: Comment
    article: dict[str, Any]
    story: str

    def is_about(self, row: StoredRow) -> bool:
        """Format 1 has no hash of the text, so a verdict given there goes by id and title."""
        same_name = all(self.article[name] == row[name] for name in ("id", "title"))
        return same_name and self.article["text_hash"] in (None, row["text_hash"])


_VERDICT, _STORY = TypeAdapter(Verdict), TypeAdapter(dict[str, Any])


def give(folder: OutputFolder, row: StoredRow, draft: Comment, accept: bool, text: str) -> Verdict:
    """Store a verdict durably, in place of any earlier one on this draft."""
    story = _STORY.dump_json({name: row[name] for name in _TEXT_COLUMNS})
    verdict = Verdict(
        "rejected" if not accept else "accepted" if text == draft.text else "edited",
        text,
        datetime.now(UTC),
        draft,
        {name: row[name] for name in row if name not in (*_TEXT_COLUMNS, *_ABOUT_ONE_RUN)},
        content_digest(story.decode()),
    )
    if not storage.stat(url := _story_url(folder, verdict)):
        storage.write_bytes(url, story)
    urls = _urls(folder, row, draft)
    storage.write_bytes(urls[0], _VERDICT.dump_json(verdict))
    storage.delete(urls[1:])
    return verdict


def withdraw(folder: OutputFolder, row: StoredRow, draft: Comment) -> None:
    """The copy of the text goes with the last verdict."""
    storage.delete(_urls(folder, row, draft))
    left = [obj.url for obj in folder.list_under(_place(folder, row["id"]))]
    if not any(url.endswith(".json") for url in left):
        storage.delete(left)


def listing(folder: OutputFolder, id: str | None = None) -> list[StoredObject]:
    """The objects of every verdict, or of those on one id."""
    url = folder.state("verdicts") if id is None else _place(folder, id)
    return [obj for obj in folder.list_under(url) if obj.url.endswith(".json")]


def read_verdicts(objects: Iterable[StoredObject]) -> list[Verdict]:
    """Oldest first. One that has been withdrawn since the listing is left out."""
    with ThreadPoolExecutor(THREADS) as pool:
        found = pool.map(lambda obj: _read(obj.url, _VERDICT), objects)
        return sorted(filter(None, found), key=lambda verdict: verdict.at)


def by_story(verdicts: Iterable[Verdict]) -> list[list[Verdict]]:
    stories: dict[tuple[str, ...], list[Verdict]] = {}
    for verdict in verdicts:
        key = (verdict.article["id"], verdict.article["title"], verdict.story)
        stories.setdefault(key, []).append(verdict)
    return list(stories.values())


def judged_row(folder: OutputFolder, verdict: Verdict) -> dict[str, Any]:
    """The article as the editor saw it."""
    story = _read(_story_url(folder, verdict), _STORY)
    return verdict.article | (story or dict.fromkeys(_TEXT_COLUMNS))


def training_rows(folder: OutputFolder) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each judged story as a commenter's training row, after the words that say where it is."""
    for verdicts in by_story(read_verdicts(listing(folder))):
        row = judged_row(folder, verdicts[-1])
        sentences = [sentence["text"] for sentence in row["sentences"] or ()]
        if not (sentences or row["cleaned_body"]):  # scored with --tasks comment
            continue
        example = {name: row[name] for name in ("id", "title", "lang")}
        example |= {"sentences": sentences} if sentences else {"body": row["cleaned_body"]}
        example["accepted"] = [each.text for each in verdicts if each.state != "rejected"]
        example["rejected"] = [each.draft.text for each in verdicts if each.state == "rejected"]
        yield f"the verdicts on {row['id']} in {folder.url}", example


def erase_verdicts(folder: OutputFolder, id: str) -> None:
    """Delete the verdicts on an id, and the copies of its text."""
    storage.delete(obj.url for obj in folder.list_under(_place(folder, id)))


def _place(folder: OutputFolder, id: str, *names: str) -> str:
    return folder.state("verdicts", content_digest(id), *names)


def _story_url(folder: OutputFolder, verdict: Verdict) -> str:
    return _place(folder, verdict.article["id"], f"{verdict.story}.story")


def _urls(folder: OutputFolder, row: StoredRow, draft: Comment) -> list[str]:
    """Where a verdict on this draft goes, and then where one given in format 1 would be."""
    hashes = dict.fromkeys([row["text_hash"] or "", ""])
    names = (content_digest(row["title"], text_hash, draft.text) for text_hash in hashes)
    return [_place(folder, row["id"], f"{name}.json") for name in names]


def _read(url: str, shape: TypeAdapter[T]) -> T | None:
    try:
        return shape.validate_json(storage.read_bytes(url))
    except storage.NotFound:
        return None
    except ValueError as error:
        raise UsageError(f"{url} is damaged. Restore it from a copy, or delete it.") from error
