"""Articles whose bodies dictate their results, and a plain reading of the page about them."""

import json
from dataclasses import replace
from functools import partial
from html.parser import HTMLParser

from newsprism.models.article import Comment, Notice, Result, Sentence
from newsprism.models.settings import TASKS, Settings
from newsprism.report.findings import gather
from newsprism.report.page import write_report
from newsprism.runtime import storage
from newsprism.runtime.readers import Fields
from newsprism.runtime.table.folder import OutputFolder
from tests.scoring.stand_ins import StandIn, stand_in


def article(roles=("main_event",), topics=(3,), withheld=None, text="The ferry is back.", **fields):
    script = {"roles": roles, "topics": () if withheld else topics, "withheld": withheld}
    return {"title": "Ferry returns", "body": json.dumps(script | {"text": text}), **fields}


def lines(*rows):
    """Text stands for a line as it is, and so for a reject."""
    return "".join(f"{r if isinstance(r, str) else json.dumps(r)}\n" for r in rows).encode()


class Obedient(StandIn):
    def profiled(self, given):
        script = json.loads(given.body if given.body.startswith("{") else article()["body"])
        text = script["text"]
        result = Result(given.id, given.lang or "en", given.title, given.body, models=self.models)
        result.sentences = [
            Sentence(text, 0, len(text), role, 0.9, [0.1] * 9, False, index // 4)
            for index, role in enumerate(script["roles"])
        ]
        if not script["roles"]:
            result.warnings = [Notice("unsupported_language", "No model reads this.")]
        return result

    def comment(self, results, comments=None):
        for result in results:
            body = result.cleaned_body or ""
            script = json.loads(body if body.startswith("{") else article()["body"])
            text, result.withheld = script["text"], script["withheld"]
            result.comments = [
                Comment(f"On {topic}: {text}", topic, [f"word{topic}", text], topic / 100, [0])
                for topic in script["topics"]
            ]
        return results


def score(site, tasks=TASKS, keep=("publisher",), version="1", **options):
    ids = {"profiler": f"profiler@{version}", "commenter": f"commenter@{version}", "guard": None}
    settings = Settings(tasks=tasks)
    models = replace(stand_in(settings), ids=ids, build=partial(Obedient, models=ids))
    options = {"force": True, "only_new": not options.get("rescore"), **options}
    return site.score(models=models, settings=settings, fields=Fields(keep=keep), **options)


def findings(site, by=None):
    return gather(OutputFolder(storage.normalize(site.output)), by)


class Page(HTMLParser):
    """A fresh report. `sections` has the text after each id; `rows`, each table row's cells."""

    def __init__(self, site, by=None):
        super().__init__()
        self.html = storage.read_bytes(write_report(site.output, by)).decode()
        self.tags, self.attributes = set(), set()
        self._text, self._cells, self._section, self._in_cell = {}, {}, None, False
        self.feed(self.html)
        self.sections = {name: " ".join(text.split()) for name, text in self._text.items() if name}

    def rows(self, section):
        rows = ([" ".join(cell.split()) for cell in row] for row in self._cells[section])
        return [[cell for cell in row if cell] for row in rows]

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes |= dict(attrs).keys()
        self._section = dict(attrs).get("id", self._section)
        if tag == "tr":
            self._cells.setdefault(self._section, []).append([])
        elif tag in ("th", "td"):
            self._cells[self._section][-1].append("")
            self._in_cell = True

    def handle_endtag(self, tag):
        self._in_cell &= tag not in ("th", "td")

    def handle_data(self, data):
        self._text[self._section] = f"{self._text.get(self._section, '')} {data}"
        if self._in_cell:
            self._cells[self._section][-1][-1] += data
