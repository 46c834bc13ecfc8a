"""Remembered subwords against the tokenizer's own."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from newsprism.models import catalog
from newsprism.models.profiler.config import MAX_SENTENCE_TOKENS
from newsprism.models.profiler.model import Profiler
from tests.fiction import tiny_profiler

PARTS = [*"the Fry  ,.'\t\n\x1c\x85\xa0\u3000\u0301\u00a8ﬁ渡轮。▁😀𠀀㋿"]
PARTS += ["<unk>", "ing", "government", "政府", "000"]
TEXTS = st.lists(st.sampled_from(PARTS), max_size=60).map("".join)


@pytest.fixture(scope="module", params=["borrowed", "learned"])
def model(request):
    if request.param == "learned":
        return tiny_profiler()[0]
    return Profiler.load(catalog.locate("profiler", "fast")[0])


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(TEXTS, max_size=4))
def test_remembered_subwords_equal_the_tokenizers(model, texts):
    wanted = [model.tokenizer.encode(text).ids[:MAX_SENTENCE_TOKENS] or [0] for text in texts]
    ids, lengths = model.subwords(texts)
    assert ids.tolist() == [n for own in wanted for n in own]
    assert lengths.tolist() == list(map(len, wanted))
