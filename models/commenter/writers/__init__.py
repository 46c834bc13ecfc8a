"""The writers, which turn briefs into drafts."""
