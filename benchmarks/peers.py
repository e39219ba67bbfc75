"""The same models as PyG's users write them: from the textbook, and in its quickest set-up."""

import torch
from lightning import LightningModule
from torch import nn
from torch.nn.functional import cross_entropy, dropout, mse_loss
from torch_geometric.nn import GCNConv, RGCNConv, global_add_pool
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.utils import to_torch_csr_tensor


class NodeGCN(LightningModule):
    """Two GCNConv(cached=True) layers with dropout on dense features."""

    def __init__(self, features: int, classes: int, **convolution: bool) -> None:
        super().__init__()
        self.first = GCNConv(features, 16, cached=True, **convolution)
        self.second = GCNConv(16, classes, cached=True, **convolution)

    def forward(self, graph):
        hidden = self.first(dropout(graph.x, 0.5, self.training), graph.edge_index).relu()
        return self.second(dropout(hidden, 0.5, self.training), graph.edge_index)

    def training_step(self, graph, _):
        loss = cross_entropy(self(graph)[graph.train], graph.y[graph.train])
        self.log("train/loss", loss, batch_size=1, on_step=False, on_epoch=True)
        return loss

    def validation_step(self, graph, _):
        output, y = self(graph)[graph.val], graph.y[graph.val]
        self.log("val/loss", cross_entropy(output, y), batch_size=1)
        self.log("val/accuracy", (output.argmax(1) == y).float().mean(), batch_size=1)

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), lr=0.01, weight_decay=5e-4)


class SparseNodeGCN(NodeGCN):
    """CSR features with dropout on their values, a CSR adjacency normalised once, and fused Adam."""

    def __init__(self, features: int, classes: int) -> None:
        super().__init__(features, classes, normalize=False)

    @staticmethod
    def prepare(graph):
        graph = graph.clone()
        graph.adjacency = to_torch_csr_tensor(*gcn_norm(graph.edge_index, num_nodes=graph.num_nodes))
        graph.x = graph.x.to_sparse_csr()
        return graph

    def forward(self, graph):
        x = graph.x
        values = dropout(x.values(), 0.5, self.training)
        hidden = self.first(
            torch.sparse_csr_tensor(x.crow_indices(), x.col_indices(), values, x.shape), graph.adjacency
        )
        return self.second(dropout(hidden.relu(), 0.5, self.training), graph.adjacency)

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), lr=0.01, weight_decay=5e-4, fused=True)


class GraphModel(LightningModule):
    """A sum readout and a linear head over the states of `encode`."""

    def __init__(self, width: int, *, tuned: bool) -> None:
        super().__init__()
        self.head, self.tuned = nn.Linear(width, 1), tuned

    def training_step(self, batch, _):
        return mse_loss(self.head(global_add_pool(self.encode(batch), batch.batch, batch.num_graphs)), batch.y)

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), fused=self.tuned or None)


class GraphGCN(GraphModel):
    """Tuned, it normalises a batch's adjacency once for all layers."""

    def __init__(self, features: int, width: int, layers: int, *, tuned: bool = False) -> None:
        super().__init__(width, tuned=tuned)
        self.layers = nn.ModuleList(GCNConv(w, width, normalize=not tuned) for w in [features, *[width] * (layers - 1)])

    def encode(self, batch):
        x, edges = batch.x, (batch.edge_index,)
        if self.tuned:
            edges = gcn_norm(batch.edge_index, num_nodes=len(x))
        for layer in self.layers:
            x = layer(x, *edges).relu()
        return x


class GraphGGNN(GraphModel):
    def __init__(self, features: int, width: int, steps: int, *, tuned: bool = False) -> None:
        super().__init__(width, tuned=tuned)
        self.steps, self.project = steps, nn.Linear(features, width)
        self.messages = RGCNConv(width, width, 4, aggr="add", root_weight=False)
        self.update = nn.GRUCell(width, width)

    def encode(self, batch):
        x = self.project(batch.x)
        for _ in range(self.steps):
            x = self.update(self.messages(x, batch.edge_index, batch.edge_type), x)
        return x
