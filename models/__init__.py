"""Text in, results out. Nothing here imports Ray or storage code."""
