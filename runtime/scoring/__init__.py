"""What a scoring run is made of, apart from Ray: its request, models, blocks and progress."""
