"""A zoo's files: getting checked weights out, and putting models in. Nothing here imports torch."""

import hashlib
import json
import re
from pathlib import Path

from filelock import FileLock

from lightning_gnn.errors import InputError, require, suggestion
from lightning_gnn.files import atomic_path, home, write_text
from lightning_gnn.transfer import download, is_missing
from lightning_gnn.zoo.cards import NAME, Card, Zoo


def weights_path(zoo: Zoo, card: Card) -> Path:
    """A local file that has the card's hash. One from a URL is downloaded once."""
    source = f"{zoo.place}/{card['weights']}"
    mismatch = f"{source} does not have the SHA-256 that its card gives. Get it again from where it was made."
    if isinstance(zoo.place, Path):
        path = zoo.place / card["weights"]
        require(path.is_file(), f"{source}, the weights of {card['name']!r}, is missing.")
        require(_sha256(path) == card["sha256"], mismatch)
        return path
    path = home() / "cache" / "weights" / f"{card['sha256']}.ckpt"
    if not path.is_file() or _sha256(path) != card["sha256"]:
        with atomic_path(path) as partial:
            try:
                download(source, partial)
            except OSError as error:
                cause = "the server has no such file" if is_missing(error) else "the transfer failed or was cut off"
                raise InputError(f"Could not download {source}: {cause}.") from error
            require(_sha256(partial) == card["sha256"], mismatch)
    return path


def require_name(name: str) -> None:
    require(
        re.fullmatch(NAME, name) and not name.endswith(".ckpt"),
        f"{name!r} cannot name a model. Use up to 100 lower-case letters, digits, '-', '_' and '.', "
        "starting with a letter or a digit.",
    )


def store(folder: Path, card: Card, weights: bytes, *, overwrite: bool) -> Card:
    """The weights are named by their hash and the card is written last, so a reader sees all or nothing."""
    name, sha256 = card["name"], hashlib.sha256(weights).hexdigest()
    require_name(name)
    card = card | {"weights": f"{name}.{sha256[:8]}.ckpt", "sha256": sha256}
    with _lock(folder):
        taken = (folder / f"{name}.json").exists()
        require(overwrite or not taken, f"{folder} has a model {name!r}. Choose another --name, or add --overwrite.")
        with atomic_path(folder / card["weights"]) as partial:
            partial.write_bytes(weights)
        write_text(folder / f"{name}.json", json.dumps(card, indent=1, ensure_ascii=False) + "\n")
        _remove_weights(folder, name, besides=card["weights"])
    return card


def remove(folder: Path, name: str) -> None:
    require_name(name)
    with _lock(folder):
        known = Zoo("own", folder).names()
        hint = suggestion(name, known) if known else "It is empty."
        require(name in known, f"The zoo in {folder} has no model {name!r}; only added models can be removed. {hint}")
        (folder / f"{name}.json").unlink()
        _remove_weights(folder, name)


def _remove_weights(folder: Path, name: str, *, besides: str = "") -> None:
    for path in folder.glob(f"{name}.{'[0-9a-f]' * 8}.ckpt"):
        if path.name != besides:
            path.unlink()


def _lock(folder: Path) -> FileLock:
    folder.mkdir(parents=True, exist_ok=True)
    return FileLock(folder / ".lock")


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
