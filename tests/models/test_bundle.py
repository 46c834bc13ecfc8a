"""Model folders."""

import json
import shutil
from importlib.resources import files
from pathlib import Path

import pytest
from safetensors.torch import load_file, save_file
from torch.testing import assert_close

from newsprism import Analyzer, Article
from newsprism.models import catalog
from newsprism.models.errors import UsageError
from newsprism.models.preparation import prepare
from newsprism.models.profiler.folded import FoldedProfiler
from newsprism.models.profiler.model import Profiler
from newsprism.models.profiler.predictor import load_labeller
from tests.fiction import COMMENTS, commented_rows, labelled_rows, tiny_profiler

FORMAT_1 = Path(__file__).parent / "format-1"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(FORMAT_1 / "profiler", tmp_path / "profiler")


def test_folders_of_format_1_still_give_their_answers():
    analyzer = Analyzer(
        profiler=FORMAT_1 / "profiler",
        commenter=FORMAT_1 / "commenter",
        comments=2,
        allow_sensitive=True,
    )
    gold = labelled_rows(3)[2]
    article = {**commented_rows(3)[2], "sentences": [s["text"] for s in gold["sentences"]]}
    (result,) = analyzer.analyze([article])
    assert [s.role for s in result.sentences] == [s["role"] for s in gold["sentences"]]
    assert {c.text for c in result.comments} == {text.format("library") for text in COMMENTS}


def test_a_saved_model_loads_as_it_was(tmp_path):
    model, articles = tiny_profiler()
    model.eval().save(tmp_path, "mine")
    passages = [(article.title, article.sentences) for article in articles]
    before, after = (m.label(passages).probabilities for m in (model, Profiler.load(tmp_path)))
    assert_close(after, before, atol=1e-2, rtol=0)


def test_a_folded_convolution_gives_the_plain_ones_answers():
    model, articles = tiny_profiler(word_encoder="convolution")
    passages = [("", ["It"]), *((article.title, article.sentences) for article in articles)]
    plain = model.eval().label(passages).probabilities
    assert model.for_prediction().network.encoder.table is None
    assert_close(model.label(passages).probabilities, plain)


def test_the_numpy_profiler_gives_the_torch_ones_answers():
    (fast,) = catalog.locate("profiler", "fast")
    lines = (files("newsprism") / "samples.jsonl").read_bytes().splitlines()
    articles = [prepare(Article.from_fields(json.loads(line)))[1] for line in lines]
    passages = [(a.title, [a.body[start:end] for start, end in a.spans]) for a in articles]
    passages += [("", ["It"]), ("Long", [text for _, own in passages for text in own])]
    folded = load_labeller(fast)
    assert isinstance(folded, FoldedProfiler)
    assert_close(folded.predict(passages), Profiler.load(fast).predict(passages), atol=1e-5, rtol=0)


def test_a_models_id_follows_its_weights_and_not_its_place_or_card(folder):
    original = catalog.model_id("profiler", str(FORMAT_1 / "profiler"))
    (folder / "README.md").write_text("Another card.")
    assert catalog.model_id("profiler", str(folder)) == original
    tiny_profiler()[0].save(folder, "format-1")
    assert catalog.model_id("profiler", str(folder)) != original


def test_each_article_goes_to_the_profiler_for_its_language(tmp_path):
    articles = [{"body": "The ferry reopened on Monday."}, {"body": "渡轮今天恢复运营。"}]

    def labelled(folder):
        return Analyzer(profiler=folder, commenter="fast").analyze(articles)

    for lang in ("en", "zh"):
        tiny_profiler(lang=lang)[0].save(tmp_path / lang, "mine")
    english, unread = labelled(tmp_path / "en")
    assert (unread.sentences, unread.comments) == ([], [])
    assert unread.withheld == unread.warnings[0].code == "unsupported_language"
    alone = [english.sentences, labelled(tmp_path / "zh")[1].sentences]
    assert all(alone) and [result.sentences for result in labelled(tmp_path)] == alone
    tiny_profiler()[0].save(tmp_path / "both", "mine")
    with pytest.raises(UsageError, match="two profilers for one language"):
        labelled(tmp_path)


def test_a_newer_format_is_refused(folder):
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps({**config, "format_version": 99}))
    with pytest.raises(UsageError, match=r"format 99.*Upgrade"):
        Analyzer(profiler=folder, commenter="fast")


def test_the_wrong_kind_of_model_is_named(folder):
    with pytest.raises(UsageError, match="holds a profiler, not a commenter"):
        Analyzer(commenter=folder)


@pytest.mark.parametrize("name", ["model.safetensors", "tokenizer.json"])
def test_a_half_copied_file_is_named(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:500])
    with pytest.raises(UsageError, match=f"{name} is missing or damaged"):
        Analyzer(profiler=folder, commenter="fast").load()


@pytest.mark.parametrize(
    ("factor", "cause"), [(float("nan"), "not finite"), (float("inf"), "not finite"), (0, "zero")]
)
def test_ruined_weights_are_refused_even_without_a_checksum(folder, factor, cause):
    path = folder / "model.safetensors"
    save_file({key: value * factor for key, value in load_file(path).items()}, path)
    with pytest.raises(UsageError, match=cause):
        Profiler.load(folder)


def test_one_changed_byte_fails_the_checksum(tmp_path):
    tiny_profiler()[0].save(tmp_path, "mine")
    data = bytearray((tmp_path / "model.safetensors").read_bytes())
    data[-2] ^= 1
    (tmp_path / "model.safetensors").write_bytes(data)
    with pytest.raises(UsageError, match="checksum"):
        Profiler.load(tmp_path)
