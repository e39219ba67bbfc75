"""Real runs in two processes: gloo on this machine's loopback, or NCCL where there are two GPUs."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import torch

from tests.helpers import (
    ROOT,
    command,
    communities,
    free_port,
    metrics,
    rings_and_paths,
    run,
    weights,
)
from tests.runs.wandb_files import stored_runs

TWO_GPUS = pytest.param("cuda", marks=pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two GPUs"))
pytestmark = pytest.mark.parametrize("accelerator", ["cpu", TWO_GPUS])


def launch(*commands, environments=None):
    """Run commands side by side, and return what they printed."""
    shared = os.environ | {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free_port()), "PYTHONPATH": str(ROOT)}
    shared |= {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    processes = [
        subprocess.Popen(args, env=shared | own, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        for args, own in zip(commands, environments or [{}] * len(commands), strict=True)
    ]
    try:
        results = [process.communicate(timeout=200) for process in processes]
    finally:
        for process in processes:
            process.kill()
    assert [process.returncode for process in processes] == [0] * len(processes), results
    return "".join(out for out, _ in results)


def job(kind, molecule_file, accelerator):
    """Without dropout, and with batches that two ranks cannot share evenly."""
    nodes, edges = communities()
    flags = {
        "molecules": f"--data.path={molecule_file} --data.targets=[size,polar] --model.head_dropout=0 "
        "--pretrained=null --data.split=random --data.split_sizes=[0.9,0.0125,0.0875] --data.batch_size=7",
        "nodes": f"--data.nodes={nodes} --data.edges={edges} --data.targets=[group]",
        "graphs": f"--data.path={rings_and_paths('toy')} --data.batch_size=1",
        "ggnn-babi19": "--data.train_stories=9 --data.val_stories=3 --data.test_stories=7",
    }[kind].split()
    flags += ["--model.backbone.dropout=0", "--model.optimizer=sgd", "--model.lr=0.01", "--trainer.max_epochs=5"]
    return ["--recipe", kind, *flags, "--report=false", f"--trainer.accelerator={accelerator}"]


def assert_same_runs(one, two):
    torch.testing.assert_close(weights(f"{two}/last.ckpt"), weights(f"{one}/last.ckpt"), atol=1e-4, rtol=1e-3)
    assert metrics(two) == pytest.approx(metrics(one), abs=1e-3)
    assert_same_tables(f"{one}/predictions.csv", f"{two}/predictions.csv")


def assert_same_tables(one, two):
    pd.testing.assert_frame_equal(pd.read_csv(two), pd.read_csv(one), atol=1e-3)


@pytest.mark.parametrize("kind", ["molecules", "nodes", "graphs", "ggnn-babi19"])
def test_two_ranks_train_and_score_as_one_process_does(kind, molecule_file, accelerator):
    flags = job(kind, molecule_file, accelerator)
    run("fit", *flags, "--run_dir", "one")
    out = launch(command("fit", *flags, "--trainer.devices", 2, *["--wandb", "toy"] * (kind == "nodes")))
    [two] = Path("runs").iterdir()
    assert_same_runs("one", two)
    assert out.count("The run is in") == 1
    assert len(stored_runs()) == (kind == "nodes")


def test_two_torchrun_nodes_cross_validate_as_one_process_does(molecule_file, accelerator):
    flags = [*job("graphs", molecule_file, accelerator), "--folds=2"]
    run("cv", *flags, "--run_dir", "one")
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nnodes=2", "--nproc_per_node=1"]
    torchrun += ["--master_addr=127.0.0.1", f"--master_port={free_port()}", "--local_addr=127.0.0.1"]
    ours = command("cv", *flags, "--trainer.num_nodes=2", "--run_dir=two")[1:]
    gpus = [{"CUDA_VISIBLE_DEVICES": str(node)} for node in range(2)]
    launch(*([*torchrun, f"--node_rank={node}", *ours] for node in range(2)), environments=gpus)
    assert_same_runs("one/fold_02", "two/fold_02")
    assert_same_tables("one/predictions.csv", "two/predictions.csv")


def test_two_slurm_tasks_share_one_run(molecule_file, accelerator):
    flags = job("nodes", molecule_file, accelerator)
    run("fit", *flags, "--run_dir", "one")
    slurm = {"NTASKS": 2, "NTASKS_PER_NODE": 2, "JOB_NAME": "fit", "JOB_ID": 1, "NODEID": 0, "NODELIST": "127.0.0.1"}
    tasks = [{f"SLURM_{k}": str(v) for k, v in (slurm | {"PROCID": i, "LOCALID": i}).items()} for i in range(2)]
    launch(*[command("fit", *flags, "--trainer.devices=2")] * 2, environments=tasks)
    [two] = Path("runs").iterdir()
    assert_same_runs("one", two)


@pytest.mark.parametrize("smiles", [["CCO"], ["CCO", "bad", "O", "CCN", "CCC", "c1ccccc1"]])
def test_two_ranks_predict_one_file_in_order(molecule_run, smiles, accelerator):
    args = ["predict", molecule_run, "--smiles", *smiles]
    run(*args, "-o", "one.csv")
    Path("two.csv").write_text(launch(command(*args, "--trainer.devices=2", f"--trainer.accelerator={accelerator}")))
    assert_same_tables("one.csv", "two.csv")


def test_a_spawning_trainer_hands_the_trained_model_back(molecule_file, accelerator):
    Path("script.py").write_text(f"""
from lightning import Trainer
from lightning_gnn import GCN, GraphTask, MoleculeDataModule, evaluate

if __name__ == "__main__":
    task, data = GraphTask(GCN()), MoleculeDataModule(path={str(molecule_file)!r}, targets="size")
    options = dict(devices=2, accelerator={accelerator!r}, logger=False, enable_progress_bar=False)
    Trainer(max_epochs=30, strategy="ddp_spawn", enable_model_summary=False, **options).fit(task, data)
    print(evaluate(task, data.path)["test/r2"])
""")
    assert json.loads(launch([sys.executable, "script.py"])) > 0.7
