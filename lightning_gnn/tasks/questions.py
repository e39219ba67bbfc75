"""The task that answers questions about a graph, as in bAbI."""

import copy
from dataclasses import dataclass, replace
from typing import ClassVar

import pandas as pd
import torch
from torch import Tensor, nn
from torch.nn.functional import pad
from torch_geometric.data import Data

from lightning_gnn.data.records import Records
from lightning_gnn.data.targets import Labels
from lightning_gnn.errors import require
from lightning_gnn.graph.adjacency import membership
from lightning_gnn.graph.packed import Array
from lightning_gnn.models.answering import GraphClassification, NextAnnotations, NodeSelection
from lightning_gnn.models.backbone import Backbone
from lightning_gnn.spec import DataSpec, Level
from lightning_gnn.tasks.base import Task

# A choice is 0 for "the end", and otherwise a node or class number plus 1.
_END = 0


@dataclass(kw_only=True, eq=False, repr=False)
class QuestionTask(Task):
    """Answers with a node, a class, or a sequence of either, as the data asks.

    An estimate is the answer's probability followed by its choices, padded with ends.
    """

    annotation_channels: int = 10
    """Width of the annotations that a sequence model passes from one output to the next."""
    max_length: int = 32
    """The longest sequence that is given. Shorter ones end where the model says so."""

    level: ClassVar[Level] = "question"

    @property
    def sequential(self) -> bool:
        return self.spec.targets[0].kind in ("class_sequence", "node_sequence")

    def build_layers(self, spec: DataSpec, backbone: Backbone) -> None:
        require(not backbone.pools_nodes, f"{type(backbone).__name__} has no node states to answer from. Use GGNN.")
        require(self.max_length > 0, "max_length must be 1 or more.")
        self.annotations = max(spec.encoding.node_features, self.annotation_channels * self.sequential)
        self.network = backbone.build(replace(spec, encoding=replace(spec.encoding, node_features=self.annotations)))
        widths, classes = (self.network_channels, self.annotations), len(spec.targets[0].classes)
        self.head: nn.Module = (
            GraphClassification(*widths, classes, can_end=self.sequential)
            if classes
            else NodeSelection(*widths, can_end=self.sequential)
        )
        self.annotate = NextAnnotations(*widths) if self.sequential else None

    def forward(self, batch: Data) -> Tensor:
        """Log-probabilities: questions × output steps × choices.

        An output is never fed back, so running on to the length that the loss needs changes no answer.
        """
        graph, steps = self._annotated(batch), []
        needed = 0 if batch.y is None else int((~batch.y.isnan()).sum(1).max()) + 1
        ended = torch.full((batch.num_graphs,), self.training, device=batch.x.device)
        while True:
            states = self.network(graph)
            steps.append(self.head(states, graph))
            ended = ended | (steps[-1].argmax(1) == _END)
            if self.annotate is None or (
                len(steps) >= max(needed, 2) and (ended.all() or len(steps) > self.max_length)
            ):
                return torch.stack(steps, dim=1)
            graph.x = self.annotate(states, graph)

    def embed(self, batch: Data) -> Tensor:
        return membership(batch) @ self.network(self._annotated(batch))

    def _annotated(self, batch: Data) -> Data:
        graph = copy.copy(batch)
        graph.x = pad(batch.x, (0, self.annotations - batch.x.size(1)))
        return graph

    def losses(self, output: Tensor, batch: Data) -> Tensor:
        wanted = _choices(batch.y, output.size(1))
        lengths = (wanted != _END).sum(1, keepdim=True)
        counted = (torch.arange(output.size(1), device=output.device) <= lengths) & (lengths > 0)
        return -torch.where(counted, output.gather(2, wanted[..., None])[..., 0], 0).sum(1)

    def estimates(self, output: Tensor, batch: Data) -> Tensor:
        log_probability, choices = output[:, : self.max_length + 1].max(2)
        ends = (choices == _END).long()
        past_end = ends.cumsum(1) - ends > 0
        probability = log_probability.masked_fill(past_end, 0).sum(1, keepdim=True).exp()
        choices = pad(choices.masked_fill(past_end, _END), (0, self.max_length + 1 - choices.size(1)))
        return torch.cat([probability, choices], dim=1)

    def scores(self, estimates: Tensor, labels: Labels, *, brief: bool = False) -> dict[str, float]:
        """A sequence counts only if it is wholly right, its end included."""
        choices = estimates[:, 1:]
        right = (choices == _choices(torch.from_numpy(labels.y), choices.size(1))).all(1) & (choices[:, -1] == _END)
        return {"accuracy": right.double().mean().item()}

    def baseline(self, records: Records, training: Labels, items: Array) -> Tensor:
        answers, counts = _choices(torch.from_numpy(training.y), self.max_length + 1).unique(dim=0, return_counts=True)
        commonest = torch.cat([(counts.max() / counts.sum())[None], answers[counts.argmax()]])
        return commonest.expand(len(items), -1)

    def combine(self, members: Tensor) -> Tensor:
        support, choices = _vote(members)
        return torch.cat([support.mean(0)[:, None], choices], dim=1)

    def columns(self, members: Tensor, records: Records, items: Array) -> pd.DataFrame:
        target = self.spec.targets[0]
        support, choices = _vote(members)
        words, doubts = [], []
        for item, (*row, last) in zip(items, choices.long().tolist(), strict=True):
            names = records.answer_names(item, target)
            answer = [names[choice - 1] for choice in row if choice != _END]
            words.append(",".join(answer))
            unended = f"the answer did not end within {self.max_length} steps"
            doubts.append(records.doubt(item, answer) if last == _END else unended)
        columns = {"pred_answer": pd.Series(words, dtype="string"), "prob_answer": support.mean(0).numpy()}
        if len(members) > 1:
            columns["std_answer"] = support.std(0).numpy()
        return pd.DataFrame(columns | {"warning": pd.Series(doubts, dtype="string")})


def _choices(y: Tensor, steps: int) -> Tensor:
    """Labels as choices, cut or padded to so many steps."""
    return pad((y + 1).nan_to_num(_END).long(), (0, steps - y.size(1)))


def _vote(members: Tensor) -> tuple[Tensor, Tensor]:
    """The answer that gathers the most probability, and what each member gives it (0 if it chose another)."""
    probability, choices = members[..., 0], members[..., 1:]
    agree = torch.stack([(choices == own).all(2) for own in choices])
    winner, items = (agree * probability).sum(1).argmax(0), torch.arange(members.size(1))
    return agree[winner, :, items].T * probability, choices[winner, items]
