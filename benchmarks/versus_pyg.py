"""Epochs, batching and featurising beside PyTorch Geometric, on the same data under the same Trainer."""

import argparse
import resource
import time
from collections.abc import Callable
from functools import partial
from statistics import median

import numpy as np
import torch
from lightning import Callback, LightningModule, Trainer
from torch.utils.flop_counter import FlopCounterMode
from torch_geometric.data import Data
from torch_geometric.loader import DataLoader
from torch_geometric.utils import from_smiles

from benchmarks.common import SILENT, header, medians, quiet, row
from benchmarks.peers import GraphGCN, GraphGGNN, NodeGCN, SparseNodeGCN
from lightning_gnn import GCN, GGNN, CitationDataModule, GraphTask, MoleculeDataModule, NodeTask
from lightning_gnn.data.molecules.featurizer import FEATURES
from lightning_gnn.data.molecules.parallel import featurize_all

Fit = Callable[[], tuple[LightningModule, dict]]
"""Makes a fresh model, and the data arguments of `Trainer.fit`."""

WARM_UP_EPOCHS = 2


class Stopwatch(Callback):
    def __init__(self) -> None:
        self.starts: list[float] = []

    def on_train_epoch_start(self, trainer: Trainer, module: LightningModule) -> None:
        if module.device.type == "cuda":
            torch.cuda.synchronize()
        self.starts.append(time.perf_counter())


def epoch_seconds(fits: list[Fit], epochs: int, **options: object) -> list[float]:
    """Each one's median epoch. They take turns, for some rounds."""
    times: list[list[float]] = [[] for _ in fits]
    for _ in range(OPTIONS.rounds):
        for fit, seconds in zip(fits, times, strict=True):
            model, data = fit()
            watch, where = Stopwatch(), {"accelerator": OPTIONS.device, "devices": 1}
            Trainer(max_epochs=WARM_UP_EPOCHS + epochs + 1, callbacks=[watch], **where, **SILENT, **options).fit(
                model, **data
            )
            seconds += list(np.diff(watch.starts)[WARM_UP_EPOCHS:])
    return list(map(median, times))


def report(work: str, ours: float, textbook: float, best: float | None = None) -> None:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    tuned = [f"{1000 * best:.1f}", f"{best / ours:.1f}"] if best else ["", ""]
    row(work, f"{1000 * ours:.1f}", f"{1000 * textbook:.1f}", f"{textbook / ours:.1f}", *tuned, f"{peak:.0f}")


def citation(name: str) -> None:
    data = CitationDataModule(name=name)
    store, classes = data.graphs(data.spec.encoding), len(data.spec.targets[0].classes)
    arrays = {"x": store.x.toarray(), "edge_index": store.edge_index, "train": data.parts.train, "val": data.parts.val}
    graph = Data(**{key: torch.tensor(value) for key, value in arrays.items()})
    graph.y = torch.tensor(np.nan_to_num(data.labels.y[:, 0])).long()

    def peer(model: type[NodeGCN], graph: Data) -> tuple[LightningModule, dict]:
        loader = torch.utils.data.DataLoader([graph.to(OPTIONS.device)], batch_size=None, collate_fn=lambda g: g)
        return model(store.x.shape[1], classes), {"train_dataloaders": loader, "val_dataloaders": loader}

    fits: list[Fit] = [
        lambda: (NodeTask(GCN(hidden_channels=16), weight_decay=5e-4), {"datamodule": data}),
        partial(peer, NodeGCN, graph),
        partial(peer, SparseNodeGCN, SparseNodeGCN.prepare(graph)),
    ]
    report(f"GCN epoch with validation, {name}", *epoch_seconds(fits, 20))


def molecules() -> tuple[MoleculeDataModule, list[Data]]:
    data = MoleculeDataModule(name="esol")
    graphs = data.graphs(data.spec.encoding).batch(data.parts.train).to_data_list()
    for graph, y in zip(graphs, data.labels.y[data.parts.train], strict=True):
        graph.y = torch.tensor(y[None]).float()
    return data, [graph.clone() for graph in graphs]


def molecule_epoch(work: str, backbone: GCN | GGNN, peer: Callable[..., LightningModule]) -> float:
    data, graphs = molecules()
    fits: list[Fit] = [
        lambda: (GraphTask(backbone, readout="sum", head_channels=0), {"datamodule": data}),
        lambda: (peer(), {"train_dataloaders": DataLoader(graphs, 32, shuffle=True)}),
        lambda: (compiled(peer(tuned=True)), {"train_dataloaders": DataLoader(graphs, 32, shuffle=True)}),
    ]
    seconds = epoch_seconds(fits, 4, limit_val_batches=0)
    report(work, *seconds)
    return seconds[0]


def compiled(model: LightningModule) -> LightningModule:
    if OPTIONS.compile:
        model.encode = torch.compile(model.encode, dynamic=True)
    return model


def gcn() -> None:
    molecule_epoch("GCN epoch on ESOL, 3 layers of 64", GCN(layers=3), partial(GraphGCN, FEATURES, 64, 3))


def ggnn() -> None:
    for width in (64, 128):
        backbone, peer = GGNN(hidden_channels=width), partial(GraphGGNN, FEATURES, width, 4)
        seconds = molecule_epoch(f"Typed GGNN epoch on ESOL, {width} units", backbone, peer)
    data, matrix = molecules()[0], torch.rand(2048, 2048, device=OPTIONS.device)
    in_place = {torch.ops.aten.addmm_: lambda _, left, right, **__: 2 * left[0] * left[1] * right[1]}
    with FlopCounterMode(display=False, custom_mapping=in_place) as counter:
        backbone.build(data.spec)(data.graphs(data.spec.encoding).batch(data.parts.train)).sum().backward()
    peak = 2 * len(matrix) ** 3 / medians({"product": lambda: (matrix @ matrix)[0, 0].item()}, 5)["product"]
    rate = counter.get_total_flops() / seconds
    NOTES.append(f"At 128 units: {rate / 1e9:.0f} GFLOP/s, {rate / peak:.0%} of a large product's {peak / 1e9:.0f}.")


def batching() -> None:
    data, graphs = molecules()
    loaders = {"ours": data.train_dataloader(), "pyg": DataLoader(graphs, 32, shuffle=True)}
    report("Batching ESOL", *medians({name: partial(list, loader) for name, loader in loaders.items()}, 30).values())


def smiles() -> None:
    texts = MoleculeDataModule(name="lipo").records.table.text("smiles").tolist()[:2000]  # too few for workers
    work = {"ours": partial(featurize_all, texts, with_identity=False), "pyg": lambda: list(map(from_smiles, texts))}
    report("2,000 SMILES to graphs, one core", *medians(work, OPTIONS.rounds).values())


WORK = {name: partial(citation, name) for name in ("cora", "citeseer", "pubmed")}
WORK |= {work.__name__: partial(work) for work in (gcn, ggnn, batching, smiles)}
NOTES: list[str] = []

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", nargs="*", default=list(WORK), help=f"some of: {', '.join(WORK)}")
    parser.add_argument("--device", default="cpu", help="cpu or cuda")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--compile", action="store_true", help="put the tuned molecule peers through torch.compile")
    OPTIONS = parser.parse_args()
    quiet()
    header("Work", "Ours, ms", "Textbook PyG, ms", "Ratio", "Tuned PyG, ms", "Ratio", "Peak MB so far")
    for name in OPTIONS.work:
        WORK[name]()
    print("", *NOTES, sep="\n")
