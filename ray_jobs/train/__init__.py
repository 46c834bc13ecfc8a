"""One Ray Train loop for every model."""
