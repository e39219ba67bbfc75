"""Writes the parts of the docs that come from the product: the zoo's table and the figure of fields."""

import re
from pathlib import Path

from lightning_gnn.zoo.cards import Zoo, headline

DOCS = Path(__file__).parent
PARACETAMOL = "CC(=O)Nc1ccc(O)cc1"


def with_zoo_table(page: str) -> str:
    zoo = Zoo("bundled", DOCS.parent / "zoo")
    rows = [("Name", "Description", "Test score", "Data"), ("---",) * 4]
    for card in filter(None, map(zoo.card, zoo.names())):
        rows.append((f"`{card['name']}`", card["description"], headline(card), card["data"]["credit"]))
    table = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    return re.sub(r"^\| Name \| Description .*\n(\|.*\n)*", lambda _: table, page, flags=re.MULTILINE)


if __name__ == "__main__":
    from lightning_gnn import PatchySAN, draw_fields

    (DOCS / "zoo.md").write_text(with_zoo_table((DOCS / "zoo.md").read_text("utf-8")), "utf-8")
    figure = draw_fields(PARACETAMOL, PatchySAN(labeling="closeness", width=3, size=6))
    figure.savefig(DOCS / "images/fields.png", bbox_inches="tight")
