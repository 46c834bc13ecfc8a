"""Comments laid out in a plane by their latent vectors, as in the paper's figure of clusters."""

import io
import random
import warnings
from collections.abc import Sequence
from typing import Any
from xml.etree import ElementTree

import matplotlib
import numpy as np
import torch
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from sklearn.manifold import TSNE

from newsprism.models.commenter.planner.corpus import masked
from newsprism.models.commenter.planner.model import Planner
from newsprism.models.commenter.planner.story import Story
from newsprism.models.errors import UsageError
from newsprism.models.labels import one_line

_LEAST_POINTS, _MOST_POINTS = 3, 1200
_SHOWN_CHARACTERS, _LABEL_WORDS = 200, 4
_SVG = "http://www.w3.org/2000/svg"
# Text stays text: the viewer's fonts draw it, and a $ starts no formula.
_STYLE: Any = {"svg.fonttype": "none", "text.parse_math": False}


@torch.no_grad()
def topic_map(
    planner: Planner, comments: Sequence[tuple[str, Story]], words: Sequence[Sequence[str]]
) -> bytes:
    """An SVG of a sample of the comments, each given with its story. `words` is by topic."""
    if len(comments) < _LEAST_POINTS:
        raise UsageError("--plot needs readers' comments, and the data has too few.")
    sample = random.Random(0).sample(comments, min(len(comments), _MOST_POINTS))
    means = list[torch.Tensor]()
    with planner.network.topics.mean.register_forward_hook(lambda _, __, mean: means.append(mean)):
        clustering = planner.cluster(masked(text, story) for text, story in sample)
    tsne = TSNE(perplexity=min(30, len(sample) / 3), init="random", random_state=0)
    places = tsne.fit_transform(means[0].float().cpu().numpy())
    topics = clustering.log_posterior.argmax(1).cpu().numpy()
    return scatter(places, topics, [text for text, _ in sample], words)


def scatter(
    places: np.ndarray, topics: np.ndarray, texts: Sequence[str], words: Sequence[Sequence[str]]
) -> bytes:
    """places: [comments, 2]. A topic's number stands at its centre, and a dot shows its comment
    on hover."""
    colours = matplotlib.colormaps["turbo"](np.arange(len(words)) * 0.618 % 1)
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # its own font has no Chinese
        figure, legend = Figure((12, 8), layout="constrained"), []
        axes = figure.add_subplot(xticks=[], yticks=[])
        axes.set_title(f"{len(texts):,} readers' comments by topic: t-SNE of the mean of q(z|y)")
        axes.scatter(places[:, 0], places[:, 1], s=20, c=colours[topics], alpha=0.7, gid="comments")
        for topic in np.unique(topics):
            x, y = np.median(places[topics == topic], 0)
            axes.text(x, y, str(topic), weight="bold")
            label = _shown(f"{topic}: {' '.join(words[topic][:_LABEL_WORDS])}")
            legend.append(Patch(color=colours[topic], label=label))
        figure.legend(handles=legend, loc="outside right upper", ncols=1 + len(legend) // 36)
        figure.savefig(drawn := io.BytesIO(), format="svg")
    root = ElementTree.fromstring(drawn.getvalue())
    dots = root.iterfind(".//*[@id='comments']//{*}use")
    for dot, text in zip(list(dots), texts, strict=True):
        ElementTree.SubElement(dot, f"{{{_SVG}}}title").text = _shown(text)
    ElementTree.register_namespace("", _SVG)
    return ElementTree.tostring(root, "utf-8")


def _shown(text: str) -> str:
    """XML has no way to write some characters, even escaped."""
    return "".join(filter(str.isprintable, one_line(text[:_SHOWN_CHARACTERS])))
