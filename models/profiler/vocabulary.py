"""The tokenizer and the word vectors of a profiler that has no backbone."""

import json
from collections import Counter
from collections.abc import Iterable
from itertools import islice

from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, trainers
from torch import Tensor

from newsprism.models.errors import UsageError
from newsprism.models.hub import load_pretrained, principal


def learn_tokenizer(texts: Iterable[str], size: int) -> Tokenizer:
    """Subwords learned from the texts alone."""
    tokenizer = Tokenizer(models.BPE(unk_token="<unk>"))
    tokenizer.normalizer = normalizers.BertNormalizer(lowercase=False)
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    trainer = trainers.BpeTrainer(vocab_size=size, special_tokens=["<unk>"], show_progress=False)
    tokenizer.train_from_iterator(texts, trainer)
    return tokenizer


def borrow_vectors(
    source: str, texts: Iterable[str], size: int, width: int
) -> tuple[Tokenizer, Tensor]:
    """The `size` subwords of a pretrained model that the texts use most, and their input
    embeddings reduced to `width` principal components: [size, width].

    A multilingual source places translations near each other, which a role's cues then share.
    """
    model, original = load_pretrained(source, num_hidden_layers=1)
    spec = json.loads(original.backend_tokenizer.to_str())["model"]
    if spec["type"] != "Unigram":
        raise UsageError(f"vectors_from needs a Unigram tokenizer; {source} has {spec['type']}.")
    counts: Counter[int] = Counter()
    stream = iter(texts)
    while chunk := list(islice(stream, 1024)):
        for ids in original(chunk, add_special_tokens=False)["input_ids"]:
            counts.update(ids)

    pieces = spec["vocab"]
    # Single characters come first, so that a word outside the vocabulary can still be spelt.
    letters = {letter for index in counts for letter in pieces[index][0]}
    letters.update(map(chr, range(33, 127)))
    ranked = sorted(
        (index for index in range(len(pieces)) if index not in original.all_special_ids),
        key=lambda index: (pieces[index][0] not in letters, -counts[index], -pieces[index][1]),
    )
    used = [index for index in ranked if counts[index] or pieces[index][0] in letters]
    kept = [spec["unk_id"], *used[: size - 1]]

    tokenizer = Tokenizer(models.Unigram([tuple(pieces[index]) for index in kept], unk_id=0))
    tokenizer.normalizer = normalizers.NFKC()
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()]
    )
    return tokenizer, principal(model.get_input_embeddings().weight[kept], width) * width**0.5
