import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from lightning_gnn.recipes import read_recipe, recipes
from tests.helpers import command, communities, fit_molecules, metrics, rings_and_paths, run


@pytest.mark.parametrize("args", ["--help", "fit --help", "predict -h", "recipes", "zoo list", "zoo show gcn-cora"])
def test_help_and_listings_import_nothing_heavy(args):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *command(*args.split())[1:]], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0 and done.stdout
    assert "lightning_gnn" in imported and imported.isdisjoint({"torch", "numpy", "pandas"})


def test_a_whole_run_keeps_standard_output_clean_and_leaves_wandb_alone(molecule_file):
    args = ["fit", "--recipe", "molecules", "--data.path", str(molecule_file), "--data.targets", "[size]"]
    script = f"""
import sys
from lightning_gnn.cli.main import main
assert main({args} + ["--trainer.max_epochs=1", "--run_dir=run"]) == 0
print("---")
assert main(["predict", "run", "--smiles", "CCO"]) == 0
assert "wandb" not in sys.modules
"""
    out = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    summary, table = out.split("---\n")
    assert "trivial baseline" in summary and "The run is in run" in summary
    assert table.startswith("smiles,pred_size,warning,error\nCCO,") and table.count("\n") == 2


def test_overrides_reach_the_config():
    flags = ["--seed_everything", 1, "--model.lr", 0.02, "--data.batch_size", 7, "--model.backbone.hidden_channels", 9]
    config = yaml.safe_load(run("fit", "--recipe", "gcn-cora", *flags, "--trainer.devices", 2, "--print_config").out)
    model, data = config["model"]["init_args"], config["data"]["init_args"]
    assert (config["seed_everything"], model["lr"], data["batch_size"]) == (1, 0.02, 7)
    assert int(config["trainer"]["devices"]) == 2
    assert (model["backbone"]["init_args"]["hidden_channels"], model["backbone"]["init_args"]["bias"]) == (9, False)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--recipe", "molecule"], "Did you mean 'molecules'"),
        (["--data.path", "missing.csv"], "missing.csv does not exist"),
        (["--data.targets", "[sise]"], "Did you mean 'size'"),
        (["--model.lr", "fast"], "--model.lr: Expected"),
        (["--model.backbone.hidden_channels", "0"], "must be 1 or more"),
        (["--data.batchsize", "3"], "batchsize"),
        (["--trainer.accelerator", "abacus"], "abacus"),
        (["--trainer.devices", "0"], "devices"),
        (["--model.lr", "null"], "lr"),
        (["--folds", "3"], "applies to cv"),
    ],
)
def test_bad_input_exits_with_2_a_short_message_and_no_folder(molecule_file, flags, message):
    error = fit_molecules(molecule_file, *flags, status=2).err
    assert message in error and len(error) < 1000
    assert not Path("run").exists()


def test_a_setting_left_blank_in_a_config_is_named():
    Path("mine.yaml").write_text("data:\n  name:\n")
    assert "name needs a value" in run("fit", "--recipe", "gcn-cora", "--config", "mine.yaml", status=2).err


def test_a_config_saved_on_windows_is_read(molecule_file):
    Path("mine.yaml").write_bytes("# réglages\r\nmodel:\r\n  lr: 1e-3\r\n".encode("utf-16"))
    fit_molecules(molecule_file, "--config", "mine.yaml")
    assert yaml.safe_load(Path("run/config.yaml").read_text())["model"]["init_args"]["lr"] == 0.001


@pytest.mark.parametrize("name", recipes())
def test_every_recipe_trains(name, request, molecule_file):
    """The two largest molecule sets are stood in for here. `zoo verify` reads them whole."""
    nodes, edges = communities()
    Path("a.txt").write_text("".join(f"Hall {i} is north of den. What is north of den? hall {i}\n" for i in range(20)))
    molecules = ["--data.name=null", f"--data.path={molecule_file}", "--data.targets=[size]", "--data.split=random"]
    molecules += ["--data.split_sizes=[0.8,0.1,0.1]", "--trainer.devices=1", "--trainer.strategy=auto"]
    molecules += ["--trainer.accelerator=cpu"]
    flags = {
        "molecules": molecules,
        "graphs": ["--data.path", rings_and_paths("toy")],
        "nodes": ["--data.nodes", nodes, "--data.edges", edges, "--data.targets", "[group]"],
        "stories": ["--data.path", "a.txt"],
    }.get("molecules" if name in ("ggnn-hiv", "ggnn-molecules-base") else name.partition("-")[0], [])
    if not flags and name != "quickstart" and "Babi" not in read_recipe(name)["data"]["class_path"]:
        request.getfixturevalue("public_data")
    quick = ["--trainer.max_epochs", 1, "--trainer.limit_train_batches", 2, "--report", "false"]
    run("fit", "--recipe", name, *flags, *quick, "--run_dir", "run")
    assert {key.partition("/")[0] for key in metrics("run")} == {"val", "test", "baseline"}


def test_the_papers_recipe_reaches_the_papers_accuracy_on_cora(public_data):
    run("fit", "--recipe", "gcn-cora", "--report", "false", "--run_dir", "run")
    assert metrics("run")["test/accuracy"] > 0.8


def test_task_16_is_learned_from_generated_stories():
    run("fit", "--recipe", "ggnn-babi16", "--report", "false", "--run_dir", "run")
    assert metrics("run")["test/accuracy"] >= 0.995
