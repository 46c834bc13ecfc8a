"""Profilers that start from a pretrained model, here a small random one in a folder."""

import os
import shutil
import subprocess
import sys
from itertools import chain

import pytest
import torch
import transformers
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.testing import assert_close

from benchmarks.plain import plain_profiler
from newsprism import Analyzer
from newsprism.models import catalog
from newsprism.models.adapter import Adapter, shared_linears
from newsprism.models.errors import NewsprismError
from newsprism.models.hub import MIRROR_VARIABLE
from newsprism.models.profiler.config import MAX_SENTENCE_TOKENS
from newsprism.models.profiler.features import CACHE_VARIABLE, BackboneFeatures, token_windows
from newsprism.models.profiler.model import Profiler
from newsprism.runtime import storage
from newsprism.runtime.training.plan import make_plan
from tests.backbones import write_encoder
from tests.fiction import (
    SENTENCES,
    THINGS,
    commented_rows,
    fit,
    labelled_rows,
    tiny_profiler,
    write_rows,
)


@pytest.fixture(scope="module")
def pretrained(tmp_path_factory):
    return write_encoder(tmp_path_factory.mktemp("pretrained"))


def test_a_backbone_stays_out_of_the_model_folder(pretrained, tmp_path):
    model, articles = tiny_profiler(8, backbone={"name": pretrained, "layers": 2})
    fit(model, articles, 30).save(tmp_path, "mine")
    assert {path.name for path in tmp_path.iterdir()} == {"config.json", "model.safetensors"}
    loaded = Profiler.load(tmp_path)
    assert loaded.metrics(loaded.tally(articles))["micro_f1"] > 80


def test_the_int8_encoder_agrees_with_the_stock_one_whatever_its_neighbours(pretrained):
    model, articles = tiny_profiler(8, backbone={"name": pretrained, "layers": 2})
    quick = fit(model, articles, 30).eval().for_prediction()
    passages = [("", [text.format(thing) for text in SENTENCES.values()]) for thing in THINGS]
    with torch.inference_mode():
        together = quick.label(passages).probabilities
        alone = torch.cat([quick.label([passage]).probabilities for passage in passages])
        stock = plain_profiler(quick).label(passages).probabilities
    assert_close(together, stock, atol=0.02, rtol=0)
    assert_close(together, alone, atol=1e-3, rtol=0)


def test_tuned_layers_learn_and_predict_the_same_once_merged(pretrained, tmp_path, monkeypatch):
    monkeypatch.setenv(CACHE_VARIABLE, str(tmp_path / "cache"))
    backbone = {"name": pretrained, "layers": 3}
    model, articles = tiny_profiler(8, backbone=backbone, centre_features=True)
    fit(model, articles, 3).save(tmp_path / "frozen", "frozen")  # which fills the cache
    data = write_rows(tmp_path / "rows.jsonl", labelled_rows(8))
    settings = {"model": {"tuning": {"layers": 2, "rank": 4}}}
    tuned = make_plan("profiler", [data], init=str(tmp_path / "frozen"), overrides=settings).init
    tuned.adapt(articles)
    fit(tuned, articles, 20).save(tmp_path / "tuned", "tuned")
    assert all(up.any() and len(up) == 2 for up in tuned.network.adapter.up)

    passages = [(article.title, article.sentences) for article in articles]
    learned, frozen = tuned.batch(passages).words, model.batch(passages).words
    merged = Profiler.load(tmp_path / "tuned").for_prediction().batch(passages).words
    assert (merged - learned).norm() < (frozen - learned).norm() / 10

    # A run that does not ask to tune keeps the updates, and caches their features apart.
    later = make_plan("profiler", [data], init=str(tmp_path / "tuned")).init
    assert not any(weight.requires_grad for weight in later.network.adapter.parameters())
    assert_close(later.batch(passages).words, merged)
    assert len(list((tmp_path / "cache").iterdir())) == 2 * len(set(map(str, passages)))


def test_an_adapter_suits_a_backbone_that_keeps_some_layers_in_another_precision():
    block = torch.nn.Sequential(torch.nn.Linear(4, 4).half(), torch.nn.Linear(4, 4))
    layers = torch.nn.ModuleList([block])
    adapter = Adapter(shared_linears(layers), layers=1, rank=2, dropout=0)
    with adapter.applied(layers):
        block[1](block[0](torch.ones(4).half()).float()).sum().backward()
    assert all(up.grad.any() for up in adapter.up)


@pytest.mark.parametrize("backbone", [None, {"name": "any", "layers": 1}])
def test_only_layers_that_run_can_be_tuned(backbone):
    with pytest.raises(ValueError, match="at least that many layers"):
        tiny_profiler(backbone=backbone, tuning={"layers": 2})


def test_cached_features_equal_fresh_ones_and_need_no_backbone(pretrained, tmp_path, monkeypatch):
    model, _ = tiny_profiler(backbone={"name": pretrained, "layers": 2})
    passages = [("", [SENTENCES["main_event"].format("ferry")] * 80)]  # several windows
    fresh = model.eval().label(passages).probabilities
    monkeypatch.setenv(CACHE_VARIABLE, str(tmp_path))
    model.label(passages)
    model.features.pretrained = None
    assert_close(model.label(passages).probabilities, fresh)


@pytest.mark.parametrize("tune", [False, True])
def test_borrowed_vectors_change_only_when_tuned(pretrained, tune):
    model, articles = tiny_profiler(
        8, vectors_from=pretrained, word_encoder="convolution", tune_vectors=tune
    )
    before = model.network.encoder.table.weight.clone()
    assert model.metrics(fit(model, articles, 40).tally(articles))["micro_f1"] > 90
    assert model.network.encoder.table.weight.equal(before) != tune


def test_a_backbone_is_never_filled_up_with_random_layers(pretrained):
    with pytest.raises(NewsprismError, match="that many layers"):
        tiny_profiler(backbone={"name": pretrained, "layers": 4})


@pytest.mark.parametrize("name", ["model.safetensors", "tokenizer.json"])
def test_a_half_copied_backbone_is_named(pretrained, tmp_path, name):
    folder = shutil.copytree(pretrained, tmp_path / "copy")
    (folder / name).write_bytes((folder / name).read_bytes()[:500])
    with pytest.raises(NewsprismError, match=f"could not load the pretrained model {folder}"):
        tiny_profiler(backbone={"name": str(folder), "layers": 2})


def test_an_encoder_decoders_encoder_is_a_backbone(pretrained, tmp_path):
    transformers.AutoTokenizer.from_pretrained(
        pretrained, cls_token=None, sep_token=None, eos_token="</s>"
    ).save_pretrained(tmp_path)
    sizes = {"d_model": 32, "d_ff": 32, "d_kv": 8, "num_heads": 2, "num_layers": 2}
    config = transformers.T5Config(vocab_size=200, feed_forward_proj="gated-gelu", **sizes)
    original = transformers.T5Model(config).eval()
    original.save_pretrained(tmp_path)
    backbone = {"name": str(tmp_path), "layers": 2}
    model, articles = tiny_profiler(8, backbone=backbone, word_encoder="none")
    ids = torch.arange(20)[None]
    encoder = BackboneFeatures(model.config.backbone).pretrained(ids.device)[0]
    ours, theirs = encoder(ids), original.encoder(ids)
    assert_close(ours.last_hidden_state, theirs.last_hidden_state)
    assert model.metrics(fit(model, articles, 30).tally(articles))["micro_f1"] > 80


def test_modernbert_is_a_backbone(pretrained, tmp_path):
    transformers.AutoTokenizer.from_pretrained(pretrained).save_pretrained(tmp_path)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2}
    special = {f"{name}_token_id": 0 for name in ("pad", "bos", "eos", "cls", "sep")}
    config = transformers.ModernBertConfig(vocab_size=200, num_hidden_layers=2, **sizes, **special)
    transformers.ModernBertForMaskedLM(config).save_pretrained(tmp_path)
    backbone = {"name": str(tmp_path), "layers": 2}
    model, articles = tiny_profiler(8, backbone=backbone, word_encoder="none")
    assert model.metrics(fit(model, articles, 30).tally(articles))["micro_f1"] > 80


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(1, MAX_SENTENCE_TOKENS), min_size=1, max_size=40))
def test_windows_hold_each_token_once_and_all_begin_with_the_lead(lengths):
    texts = [[index] * length for index, length in enumerate(lengths)]
    windows = list(token_windows(texts, 400))
    assert [token for _, own in windows for token in own] == [*chain(*texts)]
    opening = [*chain(*texts[:2])]
    for lead, own in windows:
        assert own and len(lead + own) <= 400
        assert (lead + own)[: len(opening)] == opening


@pytest.mark.parametrize("on_s3", [False, True])
def test_a_folder_stands_in_for_the_hub(pretrained, tmp_path, monkeypatch, request, on_s3):
    mirror = request.getfixturevalue("bucket") if on_s3 else str(tmp_path / "mirror")
    storage.upload_folder(pretrained, f"{mirror}/nobody/small")
    monkeypatch.setenv(MIRROR_VARIABLE, mirror)
    tiny_profiler(backbone={"name": "nobody/small", "layers": 2})[0].save(tmp_path / "mine", "mine")
    analyzer = Analyzer(profiler=tmp_path / "mine", tasks=["profile"])
    assert len(analyzer.analyze(commented_rows(1))[0].sentences) == 1
    with pytest.raises(NewsprismError, match="nobody/other"):
        tiny_profiler(backbone={"name": "nobody/other", "layers": 2})


def test_accurate_opens_in_both_languages_and_without_its_backbone_names_the_remedy(tmp_path):
    models = [Profiler.load(folder) for folder in catalog.locate("profiler", "accurate")]
    assert [model.config.lang for model in models] == ["en", "zh"]
    assert all(model.config.backbone.revision for model in models)
    run = subprocess.run(
        [
            sys.executable,
            "-m",
            "newsprism",
            "analyze",
            "-",
            "--profiler=accurate",
            "--commenter=fast",
        ],
        input='{"body": "The ferry is back in service."}',
        env={**os.environ, "HF_HOME": str(tmp_path), "HF_HUB_OFFLINE": "1", MIRROR_VARIABLE: ""},
        capture_output=True,
        text=True,
    )
    assert (run.returncode, run.stdout) == (2, "")
    assert "flan-t5-base" in run.stderr and MIRROR_VARIABLE in run.stderr
    assert "Traceback" not in run.stderr


def test_a_missing_backbone_names_the_remedy(tmp_path):
    with pytest.raises(NewsprismError, match="a folder that holds the model"):
        tiny_profiler(backbone={"name": str(tmp_path), "layers": 2})
