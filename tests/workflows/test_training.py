"""Run folders, cross-validation and fine-tuning."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
import yaml

from lightning_gnn import (
    GCN,
    BabiDataModule,
    GraphTask,
    InputError,
    MoleculeDataModule,
    NodeTableDataModule,
    NodeTask,
    QuestionTask,
    TUDataModule,
    cross_validate,
    load_pretrained,
    predict,
)
from tests.helpers import communities, fit_molecules, metrics, rings_and_paths, run, trainer, weights


def test_a_run_folder_has_its_files_and_its_scores_are_the_best_epochs(molecule_run):
    names = {"config.yaml", "best.ckpt", "last.ckpt", "metrics.csv", "metrics.json", "predictions.csv", "report.html"}
    assert {path.name for path in molecule_run.iterdir()} == names
    scores, curves = metrics(molecule_run), pd.read_csv(molecule_run / "metrics.csv")
    assert len(curves) == 60
    assert scores["val/rmse"] == pytest.approx(curves["val/rmse"][curves["val/loss"].idxmin()], rel=1e-5)
    held_out = pd.read_csv(molecule_run / "predictions.csv")
    assert scores["test/mae"] == pytest.approx((held_out["size"] - held_out["pred_size"]).abs().mean(), rel=1e-4)
    assert scores["test/rmse"] < scores["baseline/rmse"] / 2


def test_a_runs_config_repeats_it_and_its_folder_is_not_reused(molecule_run):
    run("fit", "--config", molecule_run / "config.yaml", "--report", "false")
    [again] = Path("runs").iterdir()
    assert metrics(again) == metrics(molecule_run)
    for command in ("fit", "cv"):
        assert "holds a run" in run(command, "--config", again / "config.yaml", "--run_dir", again, status=2).err


def test_validate_and_test_score_a_checkpoint_and_name_ignored_flags(molecule_run, said):
    for command, stage in (("validate", "val"), ("test", "test")):
        out = run(command, "--ckpt_path", molecule_run / "best.ckpt", "--model.lr", 0.5).out
        assert f"{metrics(molecule_run)[f'{stage}/rmse']:#.4g}" in out
    assert "used in place of 0.5" in said.text


def test_one_flag_changes_to_gcn(molecule_file):
    fit_molecules(molecule_file, "--model.backbone", "GCN")
    assert isinstance(load_pretrained("run").backbone, GCN)
    assert yaml.safe_load(Path("run/config.yaml").read_text())["pretrained"] is None


def test_cv_gives_means_out_of_fold_rows_and_an_ensemble_and_goes_on_after_a_stop(molecule_file):
    flags = ["--folds", 3, "--repeats", 2]
    fit_molecules(molecule_file, *flags, command="cv")
    folds, whole = sorted(Path("run").glob("fold_*")), metrics("run")
    scores = [metrics(fold)["test/rmse"] for fold in folds]
    assert (whole["test/rmse"], whole["test/rmse_std"]) == pytest.approx((np.mean(scores), np.std(scores, ddof=1)))
    rows = pd.read_csv("run/predictions.csv")
    assert rows.groupby("repeat")["id"].apply(sorted).tolist() == [list(range(80))] * 2

    members = [predict(fold, ["CCO"])["pred_size"][0] for fold in folds]
    [row] = predict("run", ["CCO"]).to_dict("records")
    assert (row["pred_size"], row["std_size"]) == pytest.approx((np.mean(members), np.std(members, ddof=1)), rel=1e-4)

    for fold in folds[4:]:
        shutil.rmtree(fold)
    Path("run/metrics.json").unlink()
    assert "unfinished" in run("predict", "run", "--smiles", "C", status=2).err
    written = (folds[0] / "best.ckpt").stat().st_mtime_ns
    fit_molecules(molecule_file, *flags, command="cv")
    assert metrics("run") == whole and (folds[0] / "best.ckpt").stat().st_mtime_ns == written


@pytest.mark.parametrize("kind", ["graphs", "nodes", "stories"])
def test_cross_validate_serves_every_data_module(kind):
    nodes, edges = communities()
    task, data = {
        "graphs": (GraphTask(GCN()), TUDataModule(path=rings_and_paths("toy"))),
        "nodes": (NodeTask(GCN()), NodeTableDataModule(nodes=nodes, edges=edges, targets="group")),
        "stories": (QuestionTask(GCN()), BabiDataModule(task=19, test_stories=20)),
    }[kind]
    scores = cross_validate(task, data, folds=2, trainer={"max_epochs": 2}, run_dir="run")
    rows = pd.read_csv("run/predictions.csv")
    target = {"graphs": "label", "nodes": "group", "stories": "answer"}[kind]
    assert scores["test/accuracy"] == pytest.approx(
        (rows[target] == rows[f"pred_{target}"]).groupby(rows.fold).mean().mean()
    )
    assert Path("run/report.html").exists()


def test_fine_tuning_keeps_the_backbone_and_makes_a_new_head_and_scaling(molecule_run, molecule_file):
    frame = pd.read_csv(molecule_file)
    frame.assign(size=1000 - 50 * frame["size"]).to_csv("other.csv", index=False)
    parent = shutil.copy(molecule_run / "best.ckpt", "parent.ckpt")
    fit_molecules("other.csv", "--pretrained", parent, "--model.freeze_backbone", "true", epochs=60)
    before, after = weights(parent), weights("run/best.ckpt")
    assert all(torch.equal(before[name], after[name]) == name.startswith("network.") for name in after if "." in name)
    Path(parent).unlink()
    assert metrics("run")["test/r2"] > 0.8
    assert [target.name for target in load_pretrained("run").spec.targets] == ["size"]


def test_a_regressor_becomes_a_classifier_with_a_rate_of_the_backbones_own(molecule_file):
    source = GraphTask(GCN())
    trainer(2).fit(source, MoleculeDataModule(path=molecule_file, targets="size", split="random"))
    task, fitter = GraphTask(lr=0.01, backbone_lr=1e-5).start_from(source), trainer(20)
    fitter.fit(task, MoleculeDataModule(path=molecule_file, targets="polar", split="random"))
    assert predict(task, ["OCC1CC1", "CCC1CC1"])["pred_polar"].tolist() == ["yes", "no"]
    assert 0 < (task.network.thetas[0] - source.network.thetas[0]).abs().max() < 1e-3


def test_cv_fine_tunes_each_fold_from_the_source(molecule_run, molecule_file):
    fit_molecules(molecule_file, "--pretrained", molecule_run, "--model.backbone_lr", 0, "--folds", 2, command="cv")
    name = "network.f_weight"
    assert torch.equal(weights("run/fold_02/best.ckpt")[name], weights(molecule_run / "best.ckpt")[name])


def test_a_trained_task_that_is_fitted_on_other_data_keeps_its_backbone(molecule_run, molecule_file):
    task = GraphTask.load_from_checkpoint(molecule_run / "best.ckpt", freeze_backbone=True)
    trainer().fit(task, MoleculeDataModule(path=molecule_file, targets="polar"))
    assert [target.name for target in task.spec.targets] == ["polar"]
    assert torch.equal(task.network.f_weight, weights(molecule_run / "best.ckpt")["network.f_weight"])


def test_another_split_cannot_be_resumed_and_fine_tuning_on_it_warns(said):
    fit = ["fit", "--recipe=graphs", "--data.path", rings_and_paths("toy"), "--trainer.max_epochs=1", "--report=false"]
    run(*fit, "--run_dir=run")
    assert "another split" in run("fit", "--ckpt_path=run/last.ckpt", "--data.split_seed=1", status=2).err
    run(*fit, "--pretrained=run", "--data.split_seed=1")
    assert "The pretrained model saw" in said.text
    run("fit", "--ckpt_path=run/last.ckpt", "--model.lr=0.5", "--trainer.max_epochs=2")
    assert yaml.safe_load(Path("run/config.yaml").read_text())["model"]["init_args"]["lr"] == 0.002


def test_cv_does_not_go_on_from_folds_of_other_features():
    nodes, edges = map(pd.read_csv, communities())

    def folds(table):
        data = NodeTableDataModule(nodes=table, edges=edges, targets="group")
        cross_validate(NodeTask(GCN()), data, folds=2, trainer={"max_epochs": 1}, run_dir="run", report=False)

    folds(nodes)
    with pytest.raises(InputError, match="The data has changed"):
        folds(nodes.assign(score=-nodes["score"]))
