"""The `llm` writer: any chat model, behind an endpoint or in this process."""
