"""What both kinds of commenter are, to the training loop."""

import math
from collections.abc import Mapping
from typing import Any

from newsprism.models.commenter.rows import parse_row
from newsprism.models.preparation import prepare
from newsprism.models.trainable import ExampleT, Tally, Trainable


class TrainedCommenter(Trainable[ExampleT]):
    """A commenter. Its config has a `lang`."""

    kind = "commenter"
    best_metric = "objective"

    @classmethod
    def settings_from_data(cls, row: Mapping[str, Any]) -> dict[str, Any]:
        return {"lang": prepare(parse_row(row)[0])[0].lang}

    def metrics(self, tally: Tally) -> dict[str, float]:
        # The topic comes from the comment itself, so its cost under the selector is charged too.
        likelihood = -(tally["generation"] + tally["selector"]) / max(tally["words"], 1)
        metrics = {"log_likelihood": likelihood, "perplexity": math.exp(min(-likelihood, 50))}
        if not tally["judged"]:
            return metrics | {"objective": likelihood}
        # Judged drafts are the scarce thing, so where there are any, they pick the checkpoint.
        loss = tally["critic"] / tally["judged"]
        return metrics | {"critic_loss": loss, "objective": -loss}
