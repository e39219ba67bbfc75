"""A small made-up input for any model, in plain values. It holds nothing of the training data's rows."""

from typing import Any

import numpy as np
import pandas as pd
import torch
from torch_geometric.data import Data

from lightning_gnn.data.graphs.raw import RawGraphs
from lightning_gnn.data.records import Source
from lightning_gnn.data.tables.table import Table
from lightning_gnn.spec import Encoding

Example = dict[str, Any]

_SMILES = ["CCOc1cc(F)ccc1CC(N)=O", "OCC1CCN(C)C1CC#N"]
_EDGES = [(0, 1), (1, 2), (2, 0), (2, 3), (3, 4)]
_NODES = range(5)
_STORIES = {
    "4": "The cellar is north of the pantry. The attic is east of the pantry. What is north of the pantry?",
    "15": "Geese are afraid of foxes. Foxes are afraid of bears. Bears are afraid of geese. Tilly is a goose. "
    "Rex is a fox. What is Tilly afraid of?",
    "16": "Ada is a heron. Ada is blue. Bo is a toad. Bo is brown. Cy is a heron. What color is Cy?",
    "18": "The crate is bigger than the jar. The coin fits inside the jar. Does the coin fit inside the crate?",
    "19": "The attic is north of the pantry. The cellar is east of the attic. The porch is west of the pantry. "
    "How do you go from the pantry to the cellar?",
    "shortest-path": "P is connected to Q. Q is connected to R. R is connected to S. Q is connected to T. "
    "What is the shortest path from P to S?",
    "eulerian": "P is connected to Q. Q is connected to R. R is connected to S. S is connected to T. "
    "T is connected to P. What is the circuit from P through Q?",
}


def made_up_example(encoding: Encoding) -> Example:
    details, types = encoding.details, encoding.edge_types
    match encoding.format:
        case "molecules":
            return {"smiles": _SMILES} | {column["name"]: [1.0, 2.0] for column in details["extra_columns"]}
        case "stories":
            return {"story": _STORIES[details["task"]]}
        case "citation":
            return {"edges": _EDGES, "words": [[(37 * node + 11 * i) % 400 for i in range(6)] for node in _NODES]}
        case "graphs":
            return {
                "edges": [(*edge, _cycled(details["edge_labels"] or [0], i)) for i, edge in enumerate(_EDGES)],
                "node_labels": [[_cycled(known, node) for known in details["node_labels"]] for node in _NODES],
                "attributes": [[node / 4] * len(details["mean"]) for node in _NODES],
            }
    nodes = {c["name"]: [_cycled(c.get("categories", [0, 1]), node) for node in _NODES] for c in details["columns"]}
    edges = {"source": [a for a, _ in _EDGES], "target": [b for _, b in _EDGES]}
    for role, values in (("weight", [1.0, 2.0]), ("type", list(types))):
        if name := details["edge_columns"][role]:
            edges[name] = [_cycled(values, i) for i in _NODES]
    sparse = {str(node): [_cycled(details["sparse"], node)] for node in _NODES} if details["sparse"] else None
    return {"nodes": {details["id_column"]: list(_NODES)} | nodes, "edges": edges, "features": sparse}


def example_source(encoding: Encoding, example: Example) -> Source:
    match encoding.format:
        case "molecules":
            return Source(pd.DataFrame(example), smiles_column="smiles")
        case "stories":
            return Source([example["story"]])
        case "citation":
            x = torch.zeros(len(example["words"]), encoding.node_features).scatter(1, torch.tensor(example["words"]), 1)
            edges = torch.tensor(example["edges"]).T
            return Source(Data(x=x, edge_index=torch.cat([edges, edges.flip(0)], dim=1)))
        case "graphs":
            graph = RawGraphs(
                table=Table("the example", pd.DataFrame({"graph": [1]})),
                sizes=np.array([len(example["node_labels"])]),
                edges=np.array(example["edges"]),
                node_labels=np.array(example["node_labels"], np.int64),
                attributes=np.array(example["attributes"]),
                edge_labelled=True,
            )
            return Source(graph)
    return Source(pd.DataFrame(example["nodes"]), pd.DataFrame(example["edges"]), example["features"])


def _cycled(values: list[Any], position: int) -> Any:
    return values[position % len(values)]
