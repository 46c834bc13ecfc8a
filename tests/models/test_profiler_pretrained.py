"""Profilers that start from a pretrained model, here a small random one in a folder."""

import pytest
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers, trainers
from torch.testing import assert_close

from newsprism.models.errors import NewsprismError
from newsprism.models.profiler.features import CACHE_VARIABLE
from newsprism.models.profiler.model import Profiler
from tests.fiction import SENTENCES, THINGS, fit, tiny_profiler


@pytest.fixture(scope="module")
def pretrained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pretrained")
    special = {"pad_token": "<pad>", "unk_token": "<unk>", "cls_token": "<s>", "sep_token": "</s>"}
    tokenizer = Tokenizer(models.Unigram())
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    trainer = trainers.UnigramTrainer(
        vocab_size=200, special_tokens=[*special.values()], unk_token="<unk>", show_progress=False
    )
    tokenizer.train_from_iterator(
        [s.format(t) for s in SENTENCES.values() for t in THINGS], trainer
    )
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, **special).save_pretrained(
        folder
    )
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2}
    config = transformers.BertConfig(vocab_size=200, num_hidden_layers=3, **sizes)
    transformers.BertModel(config).save_pretrained(folder)
    return str(folder)


def test_a_backbone_stays_out_of_the_model_folder(pretrained, tmp_path):
    model, articles = tiny_profiler(8, backbone={"name": pretrained, "layers": 2})
    fit(model, articles, 30).save(tmp_path, "mine")
    assert {path.name for path in tmp_path.iterdir()} == {"config.json", "model.safetensors"}
    loaded = Profiler.load(tmp_path)
    assert loaded.metrics(loaded.tally(articles))["micro_f1"] > 80


def test_cached_features_equal_fresh_ones_and_need_no_backbone(pretrained, tmp_path, monkeypatch):
    model, _ = tiny_profiler(backbone={"name": pretrained, "layers": 2})
    passages = [("", [SENTENCES["main_event"].format("ferry")] * 80)]  # several windows
    fresh = model.eval().label(passages).probabilities
    monkeypatch.setenv(CACHE_VARIABLE, str(tmp_path))
    model.label(passages)
    model.features.pretrained = None
    assert_close(model.label(passages).probabilities, fresh)


def test_borrowed_vectors_stay_frozen(pretrained):
    model, articles = tiny_profiler(8, vectors_from=pretrained, word_encoder="convolution")
    before = model.network.encoder.table.weight.clone()
    assert model.metrics(fit(model, articles, 40).tally(articles))["micro_f1"] > 90
    assert model.network.encoder.table.weight.equal(before)


def test_a_missing_backbone_names_the_remedy(tmp_path):
    with pytest.raises(NewsprismError, match="name a folder that holds the model"):
        tiny_profiler(backbone={"name": str(tmp_path), "layers": 2})
