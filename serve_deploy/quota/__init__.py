"""Keys and their quotas, in SQLite or in Valkey. Imports neither Ray nor FastAPI."""
