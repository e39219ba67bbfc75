"""Model cards, and the zoos that hold them. Nothing here imports torch.

A zoo is a folder, or a URL that serves one: `NAME.json` is a card, with its weights beside it.
"""

import hashlib
import json
import logging
import os
import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from lightning_gnn.errors import InputError, require, suggestion
from lightning_gnn.files import atomic_path, bundled, home
from lightning_gnn.transfer import download, is_missing

log = logging.getLogger(__name__)

FORMAT = 1
NAME = r"[a-z0-9][a-z0-9_.-]{0,99}"

Card = dict[str, Any]

_REQUIRED = {
    "format": int,
    "name": str,
    "description": str,
    "task": str,
    "backbone": str,
    "weights": str,
    "sha256": str,
}


@dataclass(frozen=True)
class Zoo:
    title: str
    place: Path | str
    """A folder, or a URL with no slash at its end."""

    def names(self) -> list[str]:
        """A server lists its cards in index.txt or, failing that, in the folder's own page."""
        if isinstance(self.place, Path):
            require(self.title != "team" or self.place.is_dir(), f"LIGHTNING_GNN_ZOO: {self.place} is not a folder.")
            return sorted(path.stem for path in self.place.glob("*.json") if re.fullmatch(NAME, path.stem))
        page = self._read("index.txt") or self._read("")
        require(page is not None, f"{self.place} lists no cards. Serve an index.txt there, with a NAME.json a line.")
        return sorted(set(re.findall(rf"(?<![\w.%-])({NAME})\.json\b", (page or b"").decode("latin1"))))

    def card(self, name: str) -> Card | None:
        content = self._read(f"{name}.json") if re.fullmatch(NAME, name) else None
        return None if content is None else _parse(content, name, f"{self.place}/{name}.json")

    def _read(self, file: str) -> bytes | None:
        if isinstance(self.place, Path):
            return (self.place / file).read_bytes() if (self.place / file).is_file() else None
        return _fetch(f"{self.place}/{file}")


def own_zoo() -> Path:
    return home() / "zoo"


def zoos() -> Iterator[Zoo]:
    """In the order in which a name is looked up."""
    yield Zoo("bundled", bundled("zoo"))
    yield Zoo("own", own_zoo())
    if team := os.environ.get("LIGHTNING_GNN_ZOO"):
        yield Zoo("team", team.rstrip("/") if re.match("https?://", team) else Path(team).expanduser())


def find_card(name: str) -> tuple[Zoo, Card]:
    """A model of the user's own wins, so that a later release that takes its name changes nothing."""
    shipped, own, *team = zoos()
    for zoo in (own, shipped, *team):
        if card := zoo.card(name):
            return zoo, card
    known = [card["name"] for card in list_pretrained()]
    raise InputError(f"{name!r} is neither a file, a folder nor a model of the zoo. {suggestion(name, known)}")


def list_pretrained(pattern: str = "*", *, backbone: str | None = None, task: str | None = None) -> list[Card]:
    """The cards of the bundled, own and team zoos, each with `zoo` saying which.

    `pattern` is a shell pattern, such as `ggnn-*`, or a part of a name. `task` is a card's task,
    such as `graph-regression`, or either half of it.
    """
    cards: dict[str, Card] = {}
    pattern = pattern.casefold()
    for zoo in zoos():
        for card in _readable_cards(zoo):
            if zoo.title == "own" or card["name"] not in cards:
                cards[card["name"]] = card | {"zoo": zoo.title}
    return [
        card
        for name, card in sorted(cards.items())
        if (fnmatchcase(name, pattern) or pattern in name)
        and (backbone is None or _letters(backbone) == _letters(card["backbone"]))
        and (task is None or task.casefold() in (card["task"], *card["task"].split("-")))
    ]


def headline(card: Card) -> str:
    """The card's main test score, such as `rmse 0.812`."""
    scores = card.get("scores") or {}
    key = card.get("main_score")
    return f"{key.removeprefix('test/')} {scores[key]:.3f}" if key and key in scores else ""


def _readable_cards(zoo: Zoo) -> Iterator[Card]:
    """One bad card, or a server that is down, hides nothing else."""
    try:
        names = zoo.names()
    except InputError as error:
        log.warning(error)
        return
    for name in names:
        try:
            if card := zoo.card(name):
                yield card
        except InputError as error:
            log.warning(error)


def _parse(content: bytes, name: str, source: str) -> Card:
    try:
        card = dict(json.loads(content))
    except (ValueError, TypeError) as error:
        raise InputError(f"{source} is not a model card: {error}.") from error
    newer = isinstance(card.get("format"), int) and card["format"] > FORMAT
    require(not newer, f"{source} is in a newer card format than this version's {FORMAT}. Upgrade lightning_gnn.")
    for key, kind in _REQUIRED.items():
        require(isinstance(card.get(key), kind), f"{source} is not a model card: it has no {key!r}.")
    require(card["name"] == name, f"{source} is the card of {card['name']!r}. Give the file that name.")
    plain_names = re.fullmatch(r"\w[\w.-]*", card["weights"]) and re.fullmatch("[0-9a-f]{64}", card["sha256"])
    require(plain_names, f"{source} must name a file beside it under 'weights', and its hash under 'sha256'.")
    return card


def _fetch(url: str) -> bytes | None:
    """A small file of a team's zoo. The last copy is kept, for when the server cannot be reached."""
    kept = home() / "cache" / "cards" / hashlib.sha256(url.encode()).hexdigest()
    with tempfile.TemporaryDirectory() as scratch:
        try:
            download(url, Path(scratch, "file"), quiet=True)
        except OSError as error:
            if is_missing(error):
                return None
            require(kept.exists(), f"Could not fetch {url} ({type(error).__name__}). Check LIGHTNING_GNN_ZOO.")
            log.warning(f"Could not fetch {url}, so the last copy is used.")
            return kept.read_bytes()
        content = Path(scratch, "file").read_bytes()
    with atomic_path(kept) as partial:
        partial.write_bytes(content)
    return content


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()
