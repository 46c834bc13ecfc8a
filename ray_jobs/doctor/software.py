"""Whether every node has the driver's release and models, and can score with them."""

from collections.abc import Mapping, Sequence
from functools import partial
from importlib.metadata import version

from newsprism.models.settings import Settings
from newsprism.ray_jobs.doctor.findings import FailedCheck, Finding, conclude
from newsprism.ray_jobs.doctor.nodes import DRIVER, Node, ask, ask_here
from newsprism.runtime.scoring.loading import Models
from newsprism.runtime.terminal import counted


def check_release(nodes: Sequence[Node], timeout: float) -> list[Finding]:
    return compare_releases(_release(), ask(nodes, _release, timeout))


def compare_releases(ours: str, theirs: Mapping[str, str | FailedCheck]) -> list[Finding]:
    remedy = "Install one release on every node."
    answers = {
        name: FailedCheck(f"has {found}, and the driver has {ours}.", remedy)
        if isinstance(found, str) and found != ours
        else found
        for name, found in theirs.items()
    }
    return conclude("release", answers, f"{ours} on {counted(len(theirs), 'node')}")


def check_models(settings: Settings, nodes: Sequence[Node], timeout: float) -> list[Finding]:
    """Each node loads the models as a scoring worker does, which compares ids and scores."""
    models = ask_here(partial(Models.from_settings, settings), timeout)
    if isinstance(models, FailedCheck):
        return conclude("models", {DRIVER: models}, "")
    ids = ", ".join(f"{kind} {name}" for kind, name in models.ids.items() if name)
    passed = f"{ids}: a sample scored on {counted(len(nodes), 'node')}"
    return conclude("models", ask(nodes, partial(_load, models), timeout), passed)


def _release() -> str:
    # Ray itself refuses a node with another Python or Ray, and torch may be a CPU or a CUDA build.
    return f"newsprism {version('newsprism')}"


def _load(models: Models) -> None:
    models.load()
