"""`newsprism doctor`"""

import os
import sys
from typing import Annotated

from typer import Exit, Option

from newsprism.cli import options
from newsprism.models.settings import Settings
from newsprism.ray_jobs.doctor.findings import Finding


@options.with_settings("comments", "seed", "topics", "style", "allow_sensitive", "block_list")
def doctor(
    settings: Settings,
    storage: Annotated[
        list[str] | None,
        Option(metavar="URL", help="A folder or s3:// prefix that every node writes; repeatable."),
    ] = None,
    timeout: Annotated[int, Option(min=1, help="Seconds that each check may take.")] = 300,
    address: options.Address = None,
) -> None:
    """Check a cluster: storage, models and GPUs on every node, and one DDP step across them."""
    from newsprism.ray_jobs.doctor.job import examine

    findings: list[Finding] = []

    def show(finding: Finding) -> None:
        findings.append(finding)
        print(finding, flush=True)

    def abort(finding: Finding) -> None:
        show(finding)
        os._exit(1)

    examine(address, storage or (), settings, timeout, show, abort)
    if not storage:
        print("Storage was not checked: name it with --storage URL.", file=sys.stderr)
    raise Exit(0 if all(finding.ok for finding in findings) else 1)
