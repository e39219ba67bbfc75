"""Recipes: the LightningCLI YAML files that ship with the package."""

from pathlib import Path
from typing import Any

from lightning_gnn.errors import require, suggestion
from lightning_gnn.files import bundled


def recipes() -> dict[str, str]:
    """Each recipe's name and its description, which is the comment on its first line."""
    paths = sorted(bundled("configs").glob("*.yaml"), key=lambda path: path.stem)
    return {path.stem: path.read_text("utf-8").partition("\n")[0].lstrip("# ") for path in paths}


def recipe_path(name: str) -> Path:
    known = recipes()
    require(name in known, f"There is no recipe {name!r}. {suggestion(name, known)} For a file, use --config.")
    return bundled("configs") / f"{name}.yaml"


def read_recipe(name: str) -> dict[str, Any]:
    import yaml

    return dict(yaml.safe_load(recipe_path(name).read_bytes()))
