"""The `fluent` commenter: a pretrained language model, steered by topics and saliency."""
