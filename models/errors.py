"""Errors whose message is written for the user."""


class NewsprismError(Exception):
    """The work failed, and running it again may succeed. The command exits with 1."""


class UsageError(NewsprismError, ValueError):
    """The arguments or the input must change before the work can succeed. Exits with 2."""


class Outage(NewsprismError):
    """A service that the work needs gives no answers. No article is to blame."""


class InvalidArticle(UsageError):
    """One field of one article cannot be used."""

    def __init__(self, field: str, problem: str) -> None:
        super().__init__(field, problem)
        self.field = field
        self.problem = problem

    def __str__(self) -> str:
        return f"{self.field} {self.problem}"
