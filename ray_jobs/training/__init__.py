"""One Ray Train loop for every model, and its recipes."""
