"""The job with the stand-in analyzer, as a process to kill: `driver IN OUT LOG WORKERS [RAY]`."""

import signal
import sys

from newsprism.ray_jobs.score.capacity import Cluster
from newsprism.ray_jobs.score.job import Job
from newsprism.ray_jobs.score.progress import Progress
from newsprism.ray_jobs.score.request import Limits, Request
from tests.scoring.stand_ins import stand_in


def main(source, output, log, workers, address=None):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits "ignore"
    request = Request((source,), output, limits=Limits(save_seconds=0.2, batch_rows=8))
    models = stand_in(log=log, pause=0.01, own_process=True)
    print(Job(request, models, Cluster(address, int(workers)).open, Progress()).run().to_json())


if __name__ == "__main__":
    main(*sys.argv[1:])
