"""The output folder: its schema, manifests, commits and readers. Nothing here needs Ray."""
