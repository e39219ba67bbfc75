"""Checking that a zoo's model is what its card says."""

import math
from typing import Any

import numpy as np
from lightning import LightningModule

from lightning_gnn.data.download import NotAtHand, without_downloads
from lightning_gnn.data.module import DataModule
from lightning_gnn.errors import require
from lightning_gnn.plain import find_subclass
from lightning_gnn.progress import silently
from lightning_gnn.recipes import read_recipe, recipes
from lightning_gnn.tasks.base import Task
from lightning_gnn.tasks.running import estimate, run_model
from lightning_gnn.workflows.publishing import example_output
from lightning_gnn.zoo.cards import Card, find_card
from lightning_gnn.zoo.load import load_pretrained
from lightning_gnn.zoo.store import weights_path

# Another processor rounds otherwise, which can turn one close call among a thousand.
_TOLERANCE = {"rel_tol": 2e-3, "abs_tol": 2e-3}


def verify(name: str) -> list[str]:
    """What was checked. A check that fails raises `InputError`."""
    zoo, card = find_card(name)
    model = load_pretrained(weights_path(zoo, card))
    require({"input", "output"} <= set(card.get("example") or ()), "The card has no example.")
    actual = example_output(model, card["example"]["input"])
    for column, expected in card["example"]["output"].items():
        same = len(actual.get(column, ())) == len(expected) and all(map(_agree, actual[column], expected))
        require(same, f"The example gives {column} = {actual.get(column)}, and the card has {expected}.")
    return ["hash", "example", _check_scores(model, card)]


def _check_scores(model: LightningModule, card: Card) -> str:
    if card.get("recipe") not in recipes() or not isinstance(model, Task) or model.origin is None:
        return "scores not checked: the data is not public"
    described = read_recipe(card["recipe"])["data"]
    data = find_subclass(DataModule, described["class_path"])(**described["init_args"])  # type: ignore[type-abstract]
    try:
        with without_downloads(), silently():
            fingerprint = data.fingerprint
    except NotAtHand:
        return "scores not checked: the data is not at hand"
    if fingerprint != card["data"]["fingerprint"]:
        return "scores not checked: the data at hand differs from the training data"
    items = np.sort(model.origin.test.numpy()).astype(np.int64)
    estimates = run_model(model, data.graphs(model.spec.encoding), items, estimate)
    for score, value in model.scores(estimates, data.labels_for(model.spec).take(items)).items():
        claimed = card["scores"].get(f"test/{score}", value)
        require(_agree(value, claimed), f"test/{score} is {value:.4f}, and the card has {claimed:.4f}.")
    return "scores"


def _agree(actual: Any, expected: Any) -> bool:
    if isinstance(actual, float) and isinstance(expected, int | float):
        return math.isclose(actual, expected, **_TOLERANCE)
    return bool(actual == expected)
