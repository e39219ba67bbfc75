"""The report's plots, as PNG. Large data is sampled, so that they stay quick and small."""

import io
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import matplotlib
import numpy as np
import pandas as pd
import torch
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from torchmetrics.functional.classification import binary_roc

from lightning_gnn.data.targets import Labels
from lightning_gnn.graph.packed import Array
from lightning_gnn.spec import Target
from lightning_gnn.tasks.targets import by_target

MOST_POINTS = 2000
MOST_TARGETS = 24

_MOST_CLASSES = 12
_STYLE = {"text.parse_math": False, "font.size": 9, "axes.spines.top": False, "axes.spines.right": False}


class Plot(NamedTuple):
    title: str
    png: bytes


def sample(count: int, most: int = MOST_POINTS) -> Array:
    return np.sort(np.random.default_rng(0).permutation(count)[:most])


def curve_plots(runs: Sequence[pd.DataFrame]) -> Iterator[Plot]:
    """The losses, and one validation score. Each fold has a line."""
    scores = [name for name in runs[0].columns if name.startswith("val/") and name != "val/loss"]
    scores.sort(key=lambda name: name != "val/auroc")  # with a rare class, accuracy says little
    for title, names in (("Loss", ["train/loss", "val/loss"]), ("Validation score", scores[:1])):
        if names:
            yield _draw(title, partial(_curves, runs=runs, names=names))


def target_plots(targets: Sequence[Target], estimates: torch.Tensor, labels: Labels) -> Iterator[Plot]:
    for i, (target, estimate) in enumerate(by_target(targets, estimates)):
        exact = ~np.isnan(labels.y[:, i]) & (labels.bounds[:, i] == 0)
        if i >= MOST_TARGETS or not exact.any():
            continue
        y, estimate = labels.y[exact, i], estimate[exact]
        if target.kind == "regression":
            yield _draw(f"{target.name}: parity", partial(_parity, y=y, predicted=estimate[:, 0].numpy()))
            continue
        if y.min() < y.max():
            yield _draw(f"{target.name}: ROC", partial(_roc, y=y, probability=estimate, classes=target.classes))
        true, predicted = (np.array(target.classes)[c] for c in (y.astype(int), estimate.argmax(1).numpy()))
        yield confusion_plot(target.name, true, predicted)


def confusion_plot(name: str, true: Array, predicted: Array) -> Plot:
    return _draw(f"{name}: confusion", partial(_confusion, true=true, predicted=predicted))


def map_plot(vectors: Array, y: Array, target: Target) -> Plot:
    """The first two principal components."""
    centred = vectors - vectors.mean(0)
    axes = np.linalg.svd(centred, full_matrices=False)[2][:2]
    points = np.pad(centred @ axes.T, ((0, 0), (0, 2 - len(axes))))
    return _draw(f"Embeddings, coloured by {target.name}", partial(_map, points=points, y=y, classes=target.classes))


def _draw(title: str, paint: Callable[[Axes], None]) -> Plot:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure, png = Figure(figsize=(3.7, 3.1), dpi=110), io.BytesIO()
        figure.subplots_adjust(left=0.18, bottom=0.15, right=0.96, top=0.96)
        paint(figure.add_subplot())
        figure.savefig(png, format="png")
    return Plot(title, png.getvalue())


def _curves(axes: Axes, runs: Sequence[pd.DataFrame], names: list[str]) -> None:
    for name in names:
        for number, run in enumerate(run.dropna(subset=name) for run in runs if name in run):
            style = {"color": "C0" if name.startswith("train") else "C1", "alpha": max(0.3, len(runs) ** -0.5)}
            axes.plot(run["epoch"], run[name], ".-" if len(run) < 10 else "-", label=None if number else name, **style)
    axes.set(xlabel="epoch")
    axes.legend(frameon=False)


def _parity(axes: Axes, y: Array, predicted: Array) -> None:
    shown = sample(len(y))
    axes.axline((y[0], y[0]), slope=1, color="0.7", linewidth=1)
    axes.scatter(y[shown], predicted[shown], s=9, alpha=0.6, linewidths=0)
    axes.set(xlabel="true", ylabel="predicted")


def _roc(axes: Axes, y: Array, probability: torch.Tensor, classes: Sequence[str]) -> None:
    axes.plot([0, 1], [0, 1], color="0.7", linewidth=1)
    commonest = pd.Series(y.astype(int)).value_counts().index[:10].sort_values()
    shown = [1] if len(classes) == 2 else list(commonest)
    lines = [axes.plot(*binary_roc(probability[:, c], torch.from_numpy(y == c).long())[:2])[0] for c in shown]
    axes.legend(lines, [_short(classes[c]) for c in shown], frameon=False, loc="lower right")
    axes.set(xlabel="false positive rate", ylabel="true positive rate")


def _confusion(axes: Axes, true: Array, predicted: Array) -> None:
    both = pd.Series(np.concatenate([true, predicted]))
    both = both.where(both.isin(both.value_counts().index[:_MOST_CLASSES]), "(others)")
    codes, names = pd.factorize(both, sort=True)
    counts = np.zeros((len(names), len(names)), int)
    np.add.at(counts, (codes[: len(true)], codes[len(true) :]), 1)
    axes.imshow(counts, cmap="Blues", vmin=0)
    for (row, column), count in np.ndenumerate(counts):
        if count or len(names) < 5:
            color = "white" if count > counts.max() / 2 else "black"
            axes.text(column, row, str(count), ha="center", va="center", color=color, size=min(9, 70 / len(names)))
    labels, long = list(map(_short, names)), max(map(len, names)) > 3
    axes.set_xticks(range(len(names)), labels, rotation=40 * long, ha="right" if long else "center")
    axes.set_yticks(range(len(names)), labels)
    axes.set(xlabel="predicted", ylabel="true")
    if long:
        axes.figure.subplots_adjust(left=0.33, bottom=0.33)


def _map(axes: Axes, points: Array, y: Array, classes: Sequence[str]) -> None:
    known = ~np.isnan(y)
    axes.figure.subplots_adjust(left=0.07, bottom=0.08)
    axes.scatter(points[~known, 0], points[~known, 1], s=9, color="0.8", linewidths=0)
    if 0 < len(classes) <= 10:
        groups = [
            axes.scatter(points[y == c, 0], points[y == c, 1], s=9, alpha=0.7, linewidths=0)
            for c in range(len(classes))
        ]
        axes.legend(groups, list(map(_short, classes)), fontsize=7)
    else:
        axes.figure.colorbar(axes.scatter(points[known, 0], points[known, 1], c=y[known], s=9, linewidths=0))
    axes.set(xticks=[], yticks=[], xlabel="first component", ylabel="second component")


def _short(text: str) -> str:
    return text if len(text) <= 14 else f"{text[:13]}…"
