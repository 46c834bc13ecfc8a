"""The `fluent` writer: a small pretrained language model with an adapter and a critic."""
