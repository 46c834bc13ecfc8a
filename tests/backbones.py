"""Small random language models, whose tokens are the words of the invented corpora."""

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

from tests.fiction import COMMENTS, SENTENCES, THINGS

GOOD, BAD = "The {} is a fine place.", "The {} is a fine Monday."


def write_backbone(folder, family="Llama", **settings):
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        special_tokens=["<s>", "<|endoftext|>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    frames = [*SENTENCES.values(), *COMMENTS, GOOD, BAD]
    tokenizer.train_from_iterator([f" {s.format(t)}" for s in frames for t in THINGS], trainer)
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, bos_token="<s>", eos_token="<|endoftext|>"
    ).save_pretrained(folder)
    sizes = {"hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 2}
    sizes |= {"num_attention_heads": 4, "num_key_value_heads": 2, "initializer_range": 0.2}
    sizes |= {"vocab_size": tokenizer.get_vocab_size(), "bos_token_id": 0, "eos_token_id": 1}
    sizes |= {"logits_scaling": 4.0, "embedding_multiplier": 2.0} if family == "Granite" else {}
    torch.manual_seed(0)
    config = getattr(transformers, f"{family}Config")(**sizes, **settings)
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    return str(folder)


def write_encoder(folder):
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
