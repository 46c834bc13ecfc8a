"""The `fast` writer: the paper's network, which needs no download."""
