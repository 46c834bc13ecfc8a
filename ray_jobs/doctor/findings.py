"""What a check found, and how that is shown."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

_NAMED = 3


@dataclass(frozen=True)
class FailedCheck:
    problem: str
    remedy: str

    @classmethod
    def of(cls, error: BaseException, remedy: str) -> "FailedCheck":
        """Our own errors give their remedy after their first line. `remedy` is for the others."""
        problem, _, own = str(error).strip().partition("\n")
        return cls(problem, own or remedy)


@dataclass(frozen=True)
class Finding:
    """One check. It has failed if it has a remedy."""

    check: str
    detail: str
    remedy: str | None = None

    @property
    def ok(self) -> bool:
        return self.remedy is None

    def __str__(self) -> str:
        line = f"{'ok' if self.ok else 'FAIL':<5}{self.check:<9}{self.detail}"
        return "\n".join([line, *(" " * 14 + each for each in (self.remedy or "").splitlines())])


def conclude(check: str, answers: Mapping[str, object], passed: str) -> list[Finding]:
    """`passed` if no answer has failed. Otherwise each failure once, with the nodes it is on."""
    places: dict[FailedCheck, list[str]] = {}
    for name, answer in answers.items():
        if isinstance(answer, FailedCheck):
            places.setdefault(answer, []).append(name)
    failed = [Finding(check, f"{listed(on)}: {f.problem}", f.remedy) for f, on in places.items()]
    return failed or [Finding(check, passed)]


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
    return ", ".join(names[:_NAMED]) + more
