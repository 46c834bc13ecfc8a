"""Has a teacher label articles for a profiler to learn from.

The labelling is an ordinary scoring run, so it reads every input format, spreads over the
cluster, and after a kill goes on from where it was.
"""

from dataclasses import dataclass, field

from newsprism.models import catalog
from newsprism.models.errors import UsageError
from newsprism.models.settings import Settings
from newsprism.ray_jobs.score.capacity import Cluster
from newsprism.ray_jobs.score.job import Job
from newsprism.ray_jobs.score.loading import Models
from newsprism.ray_jobs.score.progress import Progress
from newsprism.ray_jobs.score.request import Request
from newsprism.ray_jobs.training.corpus import Part, find_parts
from newsprism.runtime.model_folders import local_folder
from newsprism.runtime.readers import Fields


@dataclass(frozen=True)
class Lesson:
    """Articles without labels, and the profiler that is to label them."""

    articles: tuple[str, ...]
    teacher: str = "accurate"
    fields: Fields = field(default_factory=Fields)

    @property
    def teacher_id(self) -> str:
        return catalog.model_id("profiler", local_folder(self.teacher))

    def label(self, folder: str, cluster: Cluster) -> list[Part]:
        """Bring the labels in `folder` up to date with the articles and the teacher."""
        settings = Settings(profiler=self.teacher, tasks=("profile",))
        request = Request(
            self.articles, folder, settings, self.fields, rescore=True, prune=True, force=True
        )
        models, progress = Models.from_settings(settings), Progress()
        summary = Job(request, models, cluster.open, progress).run()
        progress.say(str(summary))
        if summary.problems:
            raise UsageError("some unlabelled files could not be read; mend or remove them.")
        if not summary.written + summary.skipped:
            raise UsageError(f"there are no usable articles in {', '.join(self.articles)}.")
        return find_parts(folder, "train", whole=True)
