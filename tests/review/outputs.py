"""Output folders with drafts that a test chooses, and a client of the desk."""

import csv
import io
from contextlib import contextmanager

import httpx

from newsprism.models.article import Comment, Result, Sentence
from newsprism.review.desk import Desk
from newsprism.review.server import Keys, create_app
from newsprism.runtime import storage
from newsprism.runtime.table import manifest, schema
from newsprism.runtime.table.filters import Filters
from newsprism.runtime.table.folder import OutputFolder
from tests.serving.browsing import hosting
from tests.tables.stored import Store, run_of

KEY, ONCE = "the-key", "the-key-for-one-call"
TOPICS = ("cost", "doubt", "praise")


def story(id, drafts=None, title=None, body=None, topics=TOPICS, lang="en", **kept):
    """A row. Its nth draft has the nth topic, and answers the nth sentence."""
    texts = body or [f"The ferry {id} sailed.", "Repairs took months.", "Fares will not rise."]
    if drafts is None:
        drafts = [f"On {topic} of {id}." for topic in topics]
    result = Result(id, lang, title or f"Ferry {id}", models={"commenter": "toy@2"})
    result.sentences = [Sentence(t, 0, len(t), "main_event", 1.0, [1.0], False, 0) for t in texts]
    result.comments = [
        Comment(text, n, ["ferry"], 0.5, [n], topic_name=topics[n]) for n, text in enumerate(drafts)
    ]
    more = {"kept": {"section": "local"} | kept, "text_hash": schema.text_hash("".join(texts))}
    return result.to_dict() | more


class Output(Store):
    def __init__(self, url):
        super().__init__(url, keep=["section"])
        self.url, self.state = self.folder.url, manifest.load(self.folder)

    def add(self, rows, group_rows=7, replacing=None):
        """Commit a night's file, or put one in the place of another. Returns its path."""
        night = self.state.files[replacing].first[0] if replacing else self.state.number + 1
        origin = {"source": f"night{night}", "run": run_of(night), "first_run": run_of(night)}
        rows = [row | origin | {"position": n} for n, row in enumerate(rows)]
        options = {"remove": [replacing], "merging": True} if replacing else {}
        return self.commit(rows, group_rows=group_rows, **options)[0]


class Client:
    """Does what the page does."""

    def __init__(self, url, key=KEY):
        self.url, self.address = url, f"{url}/#key={key}"
        self.headers = {"Authorization": f"Bearer {key}"}

    def post(self, route, **body):
        url = f"{self.url}/api/{route}"
        return httpx.post(url, json=body, headers=self.headers, timeout=120, trust_env=False)

    def ask(self, route, **body):
        response = self.post(route, **body)
        assert response.is_success, response.text
        return response.json()

    def stories(self, at=None, **choice):
        batch = self.ask("stories", at=at, **choice)
        rest = [] if batch["next"] is None else self.stories(batch["next"], **choice)
        return batch["stories"] + rest

    def ids(self, **choice):
        return [each["row"]["id"] for each in self.stories(**choice)]

    def verdicts(self, **choice):
        drafts = (draft for each in self.stories(**choice) for draft in each["drafts"])
        return {draft["text"]: draft["verdict"] for draft in drafts if draft["verdict"]}

    def judge(self, story, index, verdict, text=None):
        comment = story["drafts"][index]["comment"]
        text = comment["text"] if text is None else text
        return self.post("verdict", row=story["row"], comment=comment, verdict=verdict, text=text)

    def export(self, **choice):
        return csv_rows(self.post("export", **choice).content)


@contextmanager
def desk(url, **filters):
    opened = Desk(OutputFolder(storage.normalize(url)), Filters.parse(**filters))
    with hosting(create_app(opened, Keys(KEY, ONCE))) as address:
        yield Client(address)


def csv_rows(data):
    return list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"), newline="")))
