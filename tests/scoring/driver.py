"""The job with the stand-in analyzer, as a process to kill: `driver IN OUT LOG WORKERS [RAY]`."""

import signal
import sys
from functools import partial

import typer

from newsprism.cli.stopping import resumable
from newsprism.ray_jobs.score.capacity import Cluster
from newsprism.ray_jobs.score.job import ScoringJob
from newsprism.ray_jobs.score.opening import open_ray
from newsprism.runtime.scoring.progress import Progress
from newsprism.runtime.scoring.request import Request, WorkerLimits
from tests.scoring.sites import PROFILE
from tests.scoring.stand_ins import stand_in


def main(source, output, log, workers, address=None):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits "ignore"
    request = Request(
        (source,), output, PROFILE, limits=WorkerLimits(wave_seconds=1, block_rows=16)
    )
    job = ScoringJob(
        request,
        stand_in(PROFILE, log=log, pause=0.01),
        partial(open_ray, Cluster(address, int(workers))),
        Progress(),
    )
    try:
        with resumable():
            print(job.run().to_json())
    except typer.Exit as stop:
        sys.exit(stop.exit_code)


if __name__ == "__main__":
    main(*sys.argv[1:])
