"""The guard's reader: its words, its network, and its folder."""

import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer, models, pre_tokenizers

from newsprism.models.errors import UsageError
from newsprism.models.guard.config import GuardConfig, ReaderConfig
from newsprism.models.guard.model import Guard
from newsprism.models.guard.reader import MeaningReader
from newsprism.models.guard.vocabulary import PADDING, WordTable
from newsprism.models.guard.wording import plain
from newsprism.runtime.training.recipe import load_recipe
from tests.fiction import fit, tiny_guard

WORDS = WordTable(["drown", "ferry", "渡轮", "渡", "轮", "新"])


def write_encoder(folder):
    letters = {letter: at for at, letter in enumerate("_?abcdefghijklmnopqrstuvwxyz")}
    tokenizer = Tokenizer(models.BPE(letters, [], unk_token="?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    fast = transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="_")
    fast.save_pretrained(folder)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1}
    config = transformers.BertConfig(vocab_size=len(letters), num_attention_heads=2, **sizes)
    transformers.BertModel(config).save_pretrained(folder)
    return str(folder)


def test_the_meaning_recipe_learns_and_its_folder_needs_no_encoder(tmp_path):
    reader = {"encoder": write_encoder(tmp_path / "encoder"), "width": 8, "hidden": 8}
    recipe = load_recipe("guard", "meaning", {"model": {"reader": reader}})
    _, examples = tiny_guard()
    model = fit(Guard.create(GuardConfig(**recipe.model), examples), examples, 20)
    metrics = model.metrics(model.tally(examples))
    assert metrics["macro_f1"] == 1
    model.calibrate(metrics)
    model.save(tmp_path / "guard", "mine")
    (tmp_path / "encoder").rename(tmp_path / "gone")
    loaded = Guard.load(tmp_path / "guard")
    assert torch.allclose(loaded.logits(examples), model.logits(examples), atol=0.1)
    (tmp_path / "guard" / "vocabulary.json").write_text("[")
    with pytest.raises(UsageError, match=r"vocabulary\.json"):
        Guard.load(tmp_path / "guard")


@given(st.lists(st.lists(st.integers(1, 9), max_size=70), min_size=1, max_size=4))
def test_a_text_is_read_alike_whatever_it_is_packed_with(texts):
    reader = MeaningReader(ReaderConfig(encoder="", width=4, hidden=4), 10).eval()
    alone = torch.cat([reader([text]) for text in texts])
    assert torch.allclose(reader(texts), alone, atol=1e-4)


def test_an_unknown_word_is_read_by_its_stem_and_chinese_by_its_longest_words():
    assert WORDS.encode("Drownings: 新渡轮") == WORDS.encode("drown ? 新 渡轮")
    assert len(WORDS.encode("新渡轮")) == 2
    assert WORDS.encode("19") == WORDS.encode("2026") != WORDS.encode("zzz")


@given(st.text())
def test_any_text_has_ids_in_the_table(text):
    assert all(PADDING < word < len(WORDS) for word in WORDS.encode(plain(text)))


@pytest.mark.parametrize(
    "text",
    [
        "（青禾社記者林小雨臨瀾3日電）渡輪復航。（編輯：王大同）1130603",
        "青禾网6月3日电 渡轮复航。",
        "渡\u200b轮复航。<URL>",
    ],
)
def test_script_and_datelines_tell_the_guard_nothing(text):
    assert plain(text) == "渡轮复航。"
