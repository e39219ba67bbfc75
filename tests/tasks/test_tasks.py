"""The tasks under a stock Trainer."""

import numpy as np
import pandas as pd
import pytest
import torch
from lightning.pytorch.plugins.precision import MixedPrecision
from sklearn import metrics
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from lightning_gnn import (
    GCN,
    GGNN,
    BabiDataModule,
    GraphTask,
    InputError,
    MoleculeDataModule,
    NodeTableDataModule,
    NodeTask,
    QuestionTask,
    evaluate,
    predict,
)
from lightning_gnn.data.targets import Labels
from lightning_gnn.spec import Target
from lightning_gnn.tasks.muon import orthogonalize
from lightning_gnn.tasks.targets import TargetBlocks, target_scores, unscored_targets
from tests.helpers import DEVICES, communities, trainer

TARGETS = (
    Target(name="r", kind="regression", mean=10, std=2),
    Target(name="b", kind="binary", classes=("no", "yes"), class_counts=(9, 1)),
    Target(name="m", kind="multiclass", classes=("x", "y", "z"), class_counts=(1, 1, 1)),
)


def test_losses_equal_torchs_with_blanks_masked_and_bounds_one_sided():
    output = torch.randn(4, 5)
    output[:, 0] = torch.tensor([1.0, 1, 1, 1])  # 12 in the target's units
    y = torch.tensor([[11, 1, 2], [torch.nan, 0, torch.nan], [14, torch.nan, 0], [14, torch.nan, torch.nan]])
    bounds = torch.tensor([[0, 0, 0], [0, 0, 0], [-1, 0, 0], [1, 0, 0]])
    binary = binary_cross_entropy_with_logits(output[:2, 1], y[:2, 1], reduction="none")
    multiclass = cross_entropy(output[::2, 2:], y[::2, 2].long(), reduction="none")
    for balance, (yes, no) in ((False, (1, 1)), (True, (5, 5 / 9))):
        expected = [0.25 + yes * binary[0] + multiclass[0], no * binary[1], multiclass[1], 1]
        torch.testing.assert_close(
            TargetBlocks(TARGETS, balance=balance).losses(output, y, bounds), torch.tensor(expected)
        )


def test_scores_equal_scikit_learns_and_leave_out_blanks_and_bounds():
    rng = np.random.default_rng(0)
    estimates = TargetBlocks(TARGETS, balance=False).estimates(torch.randn(60, 5))
    y = np.column_stack([rng.normal(10, 2, 60), rng.integers(2, size=60), rng.integers(3, size=60)])
    bounds = np.zeros((60, 3), np.int8)
    y[:10, 1:], bounds[:10, 0] = np.nan, 1
    scores = target_scores(TARGETS, estimates, Labels(y, bounds), brief=False)
    e, y = estimates[10:].numpy(), y[10:]
    expected = {
        "rmse": metrics.root_mean_squared_error(y[:, 0], e[:, 0]),
        "mae": metrics.mean_absolute_error(y[:, 0], e[:, 0]),
        "r2": metrics.r2_score(y[:, 0], e[:, 0]),
        "auroc/b": metrics.roc_auc_score(y[:, 1], e[:, 2]),
        "auprc/b": metrics.average_precision_score(y[:, 1], e[:, 2]),
        "auroc/m": metrics.roc_auc_score(y[:, 2], e[:, 3:], multi_class="ovr"),
        "accuracy": np.mean([e[:, 1:3].argmax(1) == y[:, 1], e[:, 3:].argmax(1) == y[:, 2]]),
    }
    assert {name: scores[name] for name in expected} == pytest.approx(expected, abs=1e-5)


def test_a_target_with_one_class_is_named_and_gives_no_nan():
    labels = Labels(np.array([[np.nan, 1, 0], [np.nan, 1, 1]]), np.zeros((2, 3), np.int8))
    scores = target_scores(TARGETS, torch.rand(2, 6), labels, brief=False)
    assert np.isfinite(list(scores.values())).all() and "auroc/b" not in scores
    assert [reason[:3] for reason in unscored_targets(TARGETS, labels)] == ["'r'", "'b'"]


@pytest.fixture
def data(molecule_file):
    return MoleculeDataModule(path=molecule_file, targets=["size"], split="random", batch_size=16)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    "settings",
    [
        {"optimizer": "adam", "readout": "sum"},
        {"optimizer": "adamw", "schedule": "cosine"},
        {"optimizer": "muon", "schedule": "linear", "lr": 0.01},
        {"optimizer": "rmsprop", "readout": "mean", "feature_sums": True, "schedule": "linear"},
        {"optimizer": "sgd", "readout_tanh": True, "lr": 0.01},
    ],
    ids=lambda settings: settings["optimizer"],
)
def test_every_optimiser_learns(data, settings, device):
    task, fitter = GraphTask(GCN(hidden_channels=16), **settings), trainer(50, accelerator=device, devices=1)
    fitter.fit(task, data)
    assert fitter.test(task, data, verbose=False)[0]["test/r2"] > 0.7


def test_muons_update_has_the_gradients_singular_vectors_and_values_near_one():
    matrix = torch.randn(40, 20)
    u, _, v = torch.linalg.svd(matrix, full_matrices=False)
    torch.testing.assert_close(u.T @ orthogonalize(matrix) @ v.T, torch.eye(20) * 0.92, atol=0.3, rtol=0)


def test_logged_scores_do_not_depend_on_the_batches(molecule_run, molecule_file):
    task = GraphTask.load_from_checkpoint(molecule_run / "best.ckpt")
    options = {"path": molecule_file, "targets": ["size", "polar"], "split": "random", "split_sizes": (0.5, 0.39, 0.11)}
    one, many = (trainer().validate(task, MoleculeDataModule(**options, batch_size=n), verbose=False) for n in (1, 50))
    assert one[0] == pytest.approx(many[0], abs=1e-5)


def test_training_stops_early(data):
    fitter = trainer(50)
    fitter.fit(GraphTask(GCN(), lr=0, patience=3), data)
    assert fitter.current_epoch == 4


def test_a_loss_that_is_not_finite_stops_with_a_message(data):
    with pytest.raises(InputError, match=r"loss became (nan|inf).*--model.lr"):
        trainer(20).fit(GraphTask(GCN(), optimizer="sgd", lr=1e6, readout="sum"), data)


def test_the_wrong_task_for_the_data_names_the_right_one(data):
    with pytest.raises(InputError, match="Use GraphTask"):
        trainer().fit(NodeTask(GCN()), data)


def test_extra_columns_are_learned_scaled_and_remembered():
    frame = pd.DataFrame({"smiles": ["CCO", "CCN", "CCC", "CCF"] * 10, "kelvin": np.linspace(270, 370, 40)})
    frame["y"] = frame["kelvin"] / 10
    fitter = trainer(100)
    fitter.fit(
        GraphTask(GCN(), lr=0.01), MoleculeDataModule(frame=frame, extra_columns=["kelvin"], split_sizes=(1, 0, 0))
    )
    fitter.save_checkpoint("a.ckpt")
    table = predict("a.ckpt", pd.DataFrame({"kelvin": ["280", "360", "", "hot"], "smiles": "CCO"}))
    assert table["pred_y"][:3].tolist() == pytest.approx([28, 36, 32], abs=0.5)
    assert "blank" in table["warning"][2] and "'hot' is not a number" in table["error"][3]
    with pytest.raises(InputError, match="also takes 'kelvin'"):
        predict("a.ckpt", ["CCO"])


def test_a_sequence_ends_where_the_model_says_whatever_the_answer_given():
    task = QuestionTask(GGNN(hidden_channels=16, first_state="pad"), max_length=5)
    trainer(2).fit(task, BabiDataModule(task="shortest-path", test_stories=1))
    story = "A is connected to B. B is connected to C. What is the shortest path from A to C?"
    assert len({predict(task, story + answer)["pred_answer"][0] for answer in ("", " A", " A,B,C,B,A,B,C")}) == 1
    with torch.no_grad():
        task.head.end.fill_(-100)
    [row] = predict(task, story).to_dict("records")
    assert row["pred_answer"].count(",") == 4 and "did not end within 5 steps" in row["warning"]
    assert evaluate(task, f"{story} {row['pred_answer']}") == {"test/accuracy": 0}


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("precision", ["bf16-mixed", "16-mixed"])
@pytest.mark.parametrize("backbone", [GCN(), GGNN(hidden_channels=16, steps=2)], ids=["gcn", "ggnn"])
def test_mixed_precision_works_with_sparse_features_and_adjacency(backbone, precision, device):
    nodes, edges = communities()
    data = NodeTableDataModule(nodes=nodes, edges=edges, targets="group", feature_columns=["id", "shade"])
    # On a CPU, Lightning would turn the name 16-mixed into bf16-mixed.
    fitter = trainer(
        30, accelerator=device, devices=1, plugins=[MixedPrecision(precision, device)], gradient_clip_val=1
    )
    task = NodeTask(backbone)
    fitter.fit(task, data)
    assert next(iter(data.train_dataloader())).x.is_sparse_csr
    assert evaluate(task.cpu(), nodes, edges=edges)["test/accuracy"] > 0.9


def test_a_backbone_that_a_checkpoint_could_not_hold_is_refused():
    with pytest.raises(InputError, match="Backbone subclass"):
        GraphTask(torch.nn.Linear(2, 2))
    with pytest.raises(InputError, match="a checkpoint can hold"):
        GraphTask(GCN(bias=object()))
