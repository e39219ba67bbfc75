"""A picture of what PATCHY-SAN sees in a molecule."""

import math
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from lightning_gnn.data.molecules.module import MoleculeDataModule
from lightning_gnn.errors import require
from lightning_gnn.models.patchy_san import PatchySAN

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PANELS_PER_ROW = 3
_ROOT, _MEMBER, _OTHER = "#f2a65a", "#a9cdf0", "white"


def draw_fields(smiles: str, backbone: PatchySAN) -> "Figure":
    """A panel for each chosen node, with the atoms of its field numbered in their order."""
    from matplotlib.collections import LineCollection
    from matplotlib.figure import Figure
    from rdkit import Chem
    from rdkit.Chem import rdDepictor

    require(isinstance(backbone, PatchySAN), f"Only PatchySAN has receptive fields, not {type(backbone).__name__}.")
    records, only = MoleculeDataModule(frame=pd.DataFrame({"smiles": [smiles]})).records, np.zeros(1, np.int64)
    graph = records.encode(records.describe(only)).graphs
    fields = backbone.adapt(graph, only).preprocess(graph).per_graph["fields"][0]
    fields = fields[fields[:, 0] >= 0]
    molecule = Chem.MolFromSmiles(smiles.strip())
    rdDepictor.Compute2DCoords(molecule)
    places = molecule.GetConformer().GetPositions()[:, :2]

    columns, rows = min(len(fields), _PANELS_PER_ROW), math.ceil(len(fields) / _PANELS_PER_ROW)
    figure = Figure((3.6 * columns, 2.9 * rows), layout="constrained")
    for number, field in enumerate(fields.tolist(), start=1):
        axes = figure.add_subplot(rows, columns, number, title=f"Field {number}", aspect="equal")
        axes.add_collection(LineCollection(list(places[graph.edge_index.T]), colors="0.5", zorder=0))
        for atom, (x, y) in enumerate(places):
            color = _ROOT if atom == field[0] else _MEMBER if atom in field else _OTHER
            label = molecule.GetAtomWithIdx(atom).GetSymbol() + (
                f"$_{{{field.index(atom) + 1}}}$" if atom in field else ""
            )
            axes.scatter(x, y, 330, color, edgecolors="0.5", clip_on=False)
            axes.text(x, y, label, ha="center", va="center", size=9)
        axes.margins(0.1)
        axes.set_axis_off()
    return figure
