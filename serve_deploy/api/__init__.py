"""The FastAPI application. It reaches the models through a `Backend`, and imports no Ray."""
