"""From a trained model to a zoo entry: weights without training state, and a card."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from lightning import LightningModule

from lightning_gnn import __version__
from lightning_gnn.checkpoint import FORMAT as CHECKPOINT_FORMAT
from lightning_gnn.checkpoint import KEY, serialized
from lightning_gnn.data.examples import Example, example_source, made_up_example
from lightning_gnn.data.formats import records_class
from lightning_gnn.errors import require
from lightning_gnn.files import PathLike, bundled
from lightning_gnn.progress import silently
from lightning_gnn.recipes import recipes
from lightning_gnn.runs.folder import read_config
from lightning_gnn.spec import DataSpec
from lightning_gnn.tasks.base import Task
from lightning_gnn.tasks.ensemble import members_of
from lightning_gnn.workflows.inference import stream_predictions
from lightning_gnn.zoo.cards import FORMAT, Card, Zoo
from lightning_gnn.zoo.load import checkpoint_paths, load_pretrained
from lightning_gnn.zoo.store import store

_MOST_TARGETS_IN_DETAIL = 20


def add_to_zoo(model: PathLike, name: str, folder: Path, *, overwrite: bool = False, **facts: Any) -> Card:
    """`facts` are those that `make_card` takes. Scores and the seed come from the model's run folder."""
    taken = "recipe" not in facts and name in Zoo("bundled", bundled("zoo")).names()
    require(not taken, f"{name!r} is the name of a bundled model. Choose another --name.")
    loaded, first = load_pretrained(model), checkpoint_paths(model)[0]
    run = Path(model).expanduser() if Path(model).expanduser().is_dir() else first.parent
    finished = first.name == "best.ckpt" and (run / "metrics.json").exists()
    scores = json.loads((run / "metrics.json").read_bytes()) if finished else {}
    seed = (read_config(run) or {}).get("seed_everything") if finished else None
    card = make_card(loaded, name, scores=scores, seed=seed, **facts)
    return store(folder, card, stripped(loaded), overwrite=overwrite)


def bundled_facts(name: str) -> dict[str, Any]:
    """What a person wrote about a bundled model, which a rebuilt one keeps."""
    facts: dict[str, Any] = {"description": recipes()[name]}
    if card := Zoo("bundled", bundled("zoo")).card(name):
        facts |= {"credit": card["data"]["credit"], "licence": card["data"]["licence"]}
        facts["units"] = [target["unit"] for target in card["targets"]]
    return facts


def stripped(model: LightningModule) -> bytes:
    """One checkpoint with no training state, of an ensemble too."""
    first, *others = (member.to_checkpoint() for member in members_of(model))
    return serialized({KEY: {"format": CHECKPOINT_FORMAT, "members": [first, *others]}} if others else first)


def make_card(
    model: LightningModule,
    name: str,
    *,
    scores: dict[str, float],
    seed: int | None,
    recipe: str | None = None,
    description: str | None = None,
    units: Sequence[str] | None = None,
    credit: str | None = None,
    licence: str | None = None,
) -> Card:
    members = members_of(model)
    task, spec, origin = members[0], members[0].spec, members[0].origin
    count, backbone = len(spec.targets), type(task.backbone).__name__
    require(not units or len(units) in (1, count), f"Give one unit, or one for each of the {count} targets.")
    example = made_up_example(spec.encoding)
    return {
        "format": FORMAT,
        "name": name,
        "description": description or f"{backbone} trained on {origin.source if origin else 'unknown data'}",
        "task": _task_name(task),
        "backbone": backbone,
        "members": len(members),
        "input": records_class(spec.encoding).takes,
        "targets": [
            {"name": t.name, "kind": t.kind, "classes": list(t.classes), "unit": units and units[i % len(units)]}
            for i, t in enumerate(spec.targets)
        ],
        "recipe": recipe,
        "seed": seed,
        "split": origin and (origin.split if len(members) == 1 else f"cross-validation, {len(members)} folds"),
        "main_score": _main_score(spec),
        "scores": {k: v for k, v in scores.items() if count <= _MOST_TARGETS_IN_DETAIL or k.count("/") < 2},
        "data": {
            "name": origin and origin.source,
            "fingerprint": origin and origin.fingerprint,
            "credit": credit,
            "licence": licence,
        },
        "example": {"input": example, "output": example_output(model, example)},
        "version": __version__,
    }


def example_output(model: LightningModule, example: Example) -> dict[str, list[Any]]:
    source = example_source(members_of(model)[0].spec.encoding, example)
    with silently():
        table = pd.concat(stream_predictions(model, source, None))
    errors = set(table["error"]) - {""}
    require(not errors, f"The example cannot be predicted: {errors}.")
    columns = table.filter(regex="^(pred|prob|std)_").iloc[:, : 3 * _MOST_TARGETS_IN_DETAIL]
    return {
        str(name): [float(f"{cell:.6g}") if isinstance(cell, float) else cell for cell in cells.tolist()]
        for name, cells in columns.items()
    }


def _task_name(task: Task) -> str:
    kinds = {"regression" if target.kind == "regression" else "classification" for target in task.spec.targets}
    return "question-answering" if task.level == "question" else "-".join([task.level, *sorted(kinds)])


def _main_score(spec: DataSpec) -> str:
    """The score that the field quotes."""
    kinds = [target.kind for target in spec.targets]
    if "regression" in kinds:
        return "test/rmse" if kinds.count("regression") == 1 else "test/r2"
    return "test/auroc" if spec.encoding.format == "molecules" and set(kinds) == {"binary"} else "test/accuracy"
