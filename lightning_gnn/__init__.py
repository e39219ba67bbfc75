"""Graph neural networks for PyTorch Lightning.

Names are imported on first use, so that the command line answers without loading torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from lightning_gnn.data.citation import CitationDataModule as CitationDataModule
    from lightning_gnn.data.graphs.module import TUDataModule as TUDataModule
    from lightning_gnn.data.molecules.module import MoleculeDataModule as MoleculeDataModule
    from lightning_gnn.data.nodes.module import NodeTableDataModule as NodeTableDataModule
    from lightning_gnn.data.stories.module import BabiDataModule as BabiDataModule
    from lightning_gnn.errors import InputError as InputError
    from lightning_gnn.models.backbone import Backbone as Backbone
    from lightning_gnn.models.gcn import GCN as GCN
    from lightning_gnn.models.ggnn import GGNN as GGNN
    from lightning_gnn.models.patchy_san import PatchySAN as PatchySAN
    from lightning_gnn.models.readouts import GatedReadout as GatedReadout
    from lightning_gnn.models.readouts import MeanReadout as MeanReadout
    from lightning_gnn.models.readouts import SumReadout as SumReadout
    from lightning_gnn.spec import DataSpec as DataSpec
    from lightning_gnn.tasks.properties import GraphTask as GraphTask
    from lightning_gnn.tasks.properties import NodeTask as NodeTask
    from lightning_gnn.tasks.questions import QuestionTask as QuestionTask
    from lightning_gnn.workflows.cross_validation import cross_validate as cross_validate
    from lightning_gnn.workflows.drawing import draw_fields as draw_fields
    from lightning_gnn.workflows.inference import embed as embed
    from lightning_gnn.workflows.inference import evaluate as evaluate
    from lightning_gnn.workflows.inference import predict as predict
    from lightning_gnn.zoo.cards import list_pretrained as list_pretrained
    from lightning_gnn.zoo.load import load_pretrained as load_pretrained

_MODULES = {
    "Backbone": "models.backbone",
    "BabiDataModule": "data.stories.module",
    "CitationDataModule": "data.citation",
    "DataSpec": "spec",
    "GCN": "models.gcn",
    "GGNN": "models.ggnn",
    "GatedReadout": "models.readouts",
    "GraphTask": "tasks.properties",
    "InputError": "errors",
    "MeanReadout": "models.readouts",
    "MoleculeDataModule": "data.molecules.module",
    "NodeTableDataModule": "data.nodes.module",
    "NodeTask": "tasks.properties",
    "PatchySAN": "models.patchy_san",
    "QuestionTask": "tasks.questions",
    "SumReadout": "models.readouts",
    "TUDataModule": "data.graphs.module",
    "cross_validate": "workflows.cross_validation",
    "draw_fields": "workflows.drawing",
    "embed": "workflows.inference",
    "evaluate": "workflows.inference",
    "list_pretrained": "zoo.cards",
    "load_pretrained": "zoo.load",
    "predict": "workflows.inference",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
