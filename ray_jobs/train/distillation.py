"""Has a teacher label articles for a profiler to learn from.

The labelling is an ordinary scoring run, so it reads every input format, spreads over the
cluster, and after a kill goes on from where it was.
"""

from functools import partial

from newsprism.models.errors import UsageError
from newsprism.models.settings import Settings
from newsprism.ray_jobs.score.capacity import Cluster
from newsprism.ray_jobs.score.job import ScoringJob
from newsprism.ray_jobs.score.opening import open_ray
from newsprism.runtime.scoring.loading import Models
from newsprism.runtime.scoring.progress import Progress
from newsprism.runtime.scoring.request import Request
from newsprism.runtime.training.corpus import LabelledFile, find_parts
from newsprism.runtime.training.plan import Lesson


def label_articles(lesson: Lesson, folder: str, cluster: Cluster) -> list[LabelledFile]:
    """Bring the labels in `folder` up to date with the articles and the teacher."""
    settings = Settings(profiler=lesson.teacher, tasks=("profile",))
    request = Request(
        lesson.articles, folder, settings, lesson.fields, rescore=True, prune=True, force=True
    )
    models, progress = Models.from_settings(settings), Progress()
    summary = ScoringJob(request, models, partial(open_ray, cluster), progress).run()
    progress.say(str(summary))
    if summary.problems:
        raise UsageError("some unlabelled files could not be read; mend or remove them.")
    if not summary.written + summary.skipped:
        raise UsageError(f"there are no usable articles in {', '.join(lesson.articles)}.")
    return find_parts(folder, "train", whole=True)
