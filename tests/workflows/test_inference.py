import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from rdkit import Chem

from lightning_gnn import embed, load_pretrained, predict
from lightning_gnn.data.molecules import parallel, records
from tests.helpers import SMILES, metrics, run, write_rows

ADDED = ["pred_size", "pred_polar", "prob_polar_no", "prob_polar_yes", "warning", "error"]
ROWS = [
    ["id", "Smiles", "size", "note"],
    ["007", " OCc1ccccc1", "8.250", "=1+1"],
    ["NA", "CC O", "", 'say "a,b"'],
    ["1e3", "", "ND", ""],
    ["4", "C[Se]C", "<5", "é"],
]


def test_every_row_is_kept_in_order_with_its_cells_untouched(molecule_run, said):
    table = run("predict", molecule_run, write_rows("a.csv", ROWS)).table()
    assert list(table.columns) == ROWS[0] + ADDED
    assert table.iloc[:, :4].to_numpy().tolist() == ROWS[1:]
    assert float(table["pred_size"][0]) == pytest.approx(8.25, abs=1) and table["pred_polar"][0] == "yes"
    assert [bool(cell) for cell in table["error"]] == [not cell for cell in table["pred_size"]] == [0, 1, 1, 0]
    assert table["warning"].tolist() == ["", "", "", "training saw no molecule with Se"]
    assert "2 of 4 rows could not be read" in said.text


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.csv.gz", "out.parquet"])
def test_chunks_give_the_file_that_one_pass_gives(molecule_run, monkeypatch, name):
    write_rows("a.csv", [["smiles"], ["bad"], ["worse"], ["CCO"], ["CCN"], ["no"]])
    whole = predict(molecule_run, "a.csv")
    monkeypatch.setattr(records, "ROWS_PER_CHUNK", 2)
    run("predict", molecule_run, "a.csv", "-o", name)
    written = pd.read_parquet(name) if "parquet" in name else pd.read_csv(name, sep="\t" if "tsv" in name else ",")
    assert written["smiles"].tolist() == whole["smiles"].tolist()
    np.testing.assert_allclose(written["pred_size"], whole["pred_size"], rtol=1e-5)


def test_predictions_can_be_fed_back_and_never_overwrite_the_input(molecule_run):
    run("predict", molecule_run, "--smiles", "CCO", "-o", "a.csv")
    assert {"input_pred_size", "pred_size"} <= set(run("predict", molecule_run, "a.csv").table())
    assert "overwrite the input" in run("predict", molecule_run, "a.csv", "-o", "a.csv", status=2).err


@pytest.fixture(scope="module")
def model(molecule_run):
    return load_pretrained(molecule_run)


@given(st.lists(st.sampled_from(["O", "[Na+].[Cl-]", "bad", "C[C@H](N)C(=O)O", *SMILES[::9]]), min_size=1), st.data())
def test_a_prediction_depends_neither_on_the_batch_nor_on_how_the_smiles_is_written(model, batch, data):
    together = predict(model, batch)["pred_size"]
    row = data.draw(st.integers(0, len(batch) - 1))
    molecule = Chem.MolFromSmiles(batch[row])
    rewritten = Chem.MolToRandomSmilesVect(molecule, 1, randomSeed=row + 1) if molecule else ["bad"]
    np.testing.assert_allclose(predict(model, rewritten)["pred_size"][0], together[row], rtol=1e-4)


def test_a_frame_keeps_its_index_and_types(model):
    frame = pd.DataFrame({"n": [1, 2, 3], "smiles": ["CCO", None, "CCN"]}, index=[9, 9, 4])
    table = predict(model, frame)
    pd.testing.assert_frame_equal(table[["n", "smiles"]], frame)
    assert table["pred_size"].isna().tolist() == [False, True, False]


def test_embeddings_are_what_the_head_sees(model, molecule_run):
    run("embed", molecule_run, "--smiles", "CCO", "OCC1CC1", "-o", "a.csv")
    vectors = pd.read_csv("a.csv").filter(like="emb_")
    np.testing.assert_allclose(vectors, embed(model, ["CCO", "OCC1CC1"]).filter(like="emb_"), atol=1e-5)
    sizes = model.targets.estimates(model.head(torch.tensor(vectors.to_numpy(np.float32))))[:, 0].detach()
    np.testing.assert_allclose(sizes, predict(model, ["CCO", "OCC1CC1"])["pred_size"], rtol=1e-4)


def test_evaluate_on_the_held_out_rows_gives_the_runs_test_scores(molecule_run, molecule_file, said):
    scores = json.loads(run("evaluate", molecule_run, molecule_run / "predictions.csv").out)
    assert scores == pytest.approx({k: v for k, v in metrics(molecule_run).items() if k[:5] == "test/"}, abs=1e-5)
    run("evaluate", molecule_run, molecule_file)
    assert "flatter" in said.text


def test_trainer_flags_apply(molecule_run):
    plain, halved = (
        float(run("predict", molecule_run, "--smiles", "OCC1CC1", *flags).table()["pred_size"][0])
        for flags in ([], ["--trainer.precision", "bf16-mixed", "--trainer.accelerator=cpu"])
    )
    assert halved != plain and halved == pytest.approx(plain, abs=0.2)


def test_the_wrong_kind_of_input_is_told_what_the_model_takes(molecule_run):
    Path("story.txt").write_text("1 Mice are afraid of cats.\n2 What is Tom afraid of?\n")
    assert "This model takes molecules" in run("predict", molecule_run, "story.txt", status=2).err
    assert "This model takes molecules" in run("predict", molecule_run, ".", status=2).err


def test_workers_and_threads_give_the_rows_of_one_core(molecule_run, monkeypatch, request):
    smiles = [*SMILES, "bad"] * 8
    Path("in.csv").write_text("smiles\n" + "\n".join(smiles))
    expected = run("predict", molecule_run, "in.csv").out
    monkeypatch.setattr(parallel, "_FEWEST_FOR_WORKERS", 1)
    monkeypatch.setattr(parallel, "cpu_count", lambda: 2)
    request.addfinalizer(lambda: torch.set_num_threads(1))
    torch.set_num_threads(2)
    assert run("predict", molecule_run, "in.csv").out == expected
    assert torch.get_num_threads() == 2 and not parallel._begun
