import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch

from lightning_gnn import InputError, evaluate, list_pretrained, load_pretrained, predict
from lightning_gnn.zoo.cards import Zoo
from lightning_gnn.zoo.store import store, weights_path
from tests.helpers import ROOT, FileServer, fit_molecules, loopback, metrics, run

pytestmark = pytest.mark.usefixtures("own_home")

BUNDLED = Zoo("bundled", ROOT / "zoo").names()


def test_the_bundled_zoo_is_whole_small_and_credited():
    cards = json.loads(run("zoo", "list", "--json").out)
    assert [card["name"] for card in cards] == BUNDLED and len(cards) == 25
    assert sum(path.stat().st_size for path in (ROOT / "zoo").iterdir()) < 25e6
    assert all(c["recipe"] == c["name"] and c["data"]["credit"] and c["data"]["licence"] for c in cards)


def test_every_model_passes_its_hash_and_example_with_no_data():
    assert run("zoo", "verify").out.count("ok (hash, example, scores not checked") == 25


@pytest.mark.parametrize("name", BUNDLED)
def test_a_cards_scores_are_those_of_its_weights(public_data, name):
    assert run("zoo", "verify", name).out == f"{name}: ok (hash, example, scores)\n"


def test_models_know_their_subject():
    ethanol, anthracene = predict("ggnn-esol", ["CCO", "c1ccc2cc3ccccc3cc2c1"]).filter(like="pred_").iloc[:, 0]
    assert ethanol > 0 and anthracene < -5
    answers = {
        card["name"][5:]: card["example"]["output"]["pred_answer"][0] for card in list_pretrained(task="question")
    }
    expected = {"babi4": "cellar", "babi15": "fox", "babi16": "blue", "babi18": "yes", "babi19": "n,e"}
    assert answers == expected | {"shortest-path": "P,Q,R,S", "eulerian": "P,Q,R,S,T"}


def test_listing_filters_and_a_mistyped_name_gets_suggestions():
    def names(*pattern, **filters):
        return [card["name"] for card in list_pretrained(*pattern, **filters)]

    assert names("gcn-*") == names(backbone="gcn") == names(task="node") == ["gcn-citeseer", "gcn-cora", "gcn-pubmed"]
    assert names("o", task="regression") == ["ggnn-esol", "ggnn-freesolv", "ggnn-lipo", "ggnn-molecules-base"]
    assert "Did you mean 'ggnn-esol'" in run("predict", "gnn-esol", "--smiles", "C", status=2).err


def test_a_public_set_is_scored_on_its_test_split_unless_it_differs(public_data, monkeypatch, said):
    [card] = list_pretrained("ggnn-freesolv")
    assert evaluate("ggnn-freesolv", "freesolv")["test/rmse"] == pytest.approx(card["scores"]["test/rmse"], abs=1e-3)
    assert "differs" not in said.text
    edition = Path("data/moleculenet/freesolv/raw/SAMPL.csv")
    edition.parent.mkdir(parents=True)
    edition.write_text("".join((public_data / edition.relative_to("data")).read_text().splitlines(True)[:-1]))
    monkeypatch.setenv("LIGHTNING_GNN_DATA", "data")
    predict("ggnn-freesolv", "freesolv")
    assert "This freesolv differs" in said.text


def test_add_strips_training_state_never_overwrites_unasked_and_remove_undoes_it(molecule_run, own_home):
    run("zoo", "add", molecule_run / "last.ckpt", "--name", "mine")
    [stored] = own_home.glob("zoo/*.ckpt")
    assert {"optimizer_states", "callbacks"}.isdisjoint(torch.load(stored, weights_only=True))
    assert "--overwrite" in run("zoo", "add", molecule_run, "--name", "mine", status=2).err
    run("zoo", "add", molecule_run, "--name", "mine", "--overwrite", "--units", "atoms", "")
    card = json.loads(run("zoo", "show", "mine", "--json").out)
    assert (card["scores"], card["seed"], card["targets"][0]["unit"]) == (metrics(molecule_run), 0, "atoms")
    assert predict("mine", ["CCO"]).equals(predict(molecule_run, ["CCO"]))
    run("zoo", "remove", "mine")
    assert not list(own_home.glob("zoo/mine*"))
    assert "only added models" in run("zoo", "remove", "ggnn-esol", status=2).err


@pytest.mark.parametrize("name", ["../out", "/tmp/out", "a/b", "a\\b", ".hidden", "", "ggnn-esol"])
def test_a_name_that_would_leave_the_folder_or_hide_a_model_is_refused(molecule_run, name):
    run("zoo", "add", molecule_run, "--name", name, status=2)
    assert not list(Path().rglob("*.ckpt"))


def test_an_ensemble_is_added_whole(molecule_file):
    fit_molecules(molecule_file, "--folds", 2, command="cv")
    run("zoo", "add", "run", "--name", "pair")
    expected = predict("run", ["CCO"])
    shutil.rmtree("run")
    assert "std_size" in expected and predict("pair", ["CCO"]).equals(expected)
    run("zoo", "verify", "pair")


def test_of_racing_adds_one_wins_whole():
    def add(number):
        card = {"format": 1, "name": "raced", "description": str(number), "task": "", "backbone": ""}
        try:
            return store(Path("zoo"), card, str(number).encode(), overwrite=False)
        except InputError:
            return None

    with ThreadPoolExecutor(8) as jobs:
        [winner] = filter(None, jobs.map(add, range(8)))
    zoo = Zoo("own", Path("zoo"))
    assert zoo.card("raced") == winner and weights_path(zoo, winner).read_text() == winner["description"]


@pytest.mark.parametrize(("key", "message"), [("sha256", "SHA-256"), ("example", "example gives"), ("format", "newer")])
def test_verify_notices_a_card_that_does_not_fit(molecule_run, own_home, key, message):
    run("zoo", "add", molecule_run, "--name", "mine")
    card = json.loads((own_home / "zoo/mine.json").read_text())
    wrong = {"sha256": "0" * 64, "example": card["example"] | {"output": {"pred_size": [1.0, 2.0]}}, "format": 99}
    (own_home / "zoo/mine.json").write_text(json.dumps(card | {key: wrong[key]}))
    assert message in run("zoo", "verify", "mine", status=2).out


def test_rebuilding_keeps_the_cards_credit():
    run("zoo", "rebuild", "ggnn-babi15", "--zoo", "rebuilt")
    card = Zoo("own", Path("rebuilt")).card("ggnn-babi15")
    assert "Weston" in card["data"]["credit"] and card["scores"]["test/accuracy"] > 0.99


def test_a_teams_zoo_is_a_folder_or_a_url_and_outlasts_its_server(molecule_run, monkeypatch):
    run("zoo", "add", molecule_run, "--name", "ours", "--zoo", "served")
    expected = predict(molecule_run, ["CCO"])
    with loopback(FileServer) as address:
        for place in ("served", address + "/"):
            monkeypatch.setenv("LIGHTNING_GNN_ZOO", place)
            assert [card["zoo"] for card in list_pretrained("ours")] == ["team"]
            assert predict("ours", ["CCO"]).equals(expected)
        script = "import sys, lightning_gnn; lightning_gnn.list_pretrained(); assert 'torch' not in sys.modules"
        subprocess.run([sys.executable, "-c", script], check=True)
    assert predict("ours", ["CCO"]).equals(expected)


@pytest.mark.parametrize(("fault", "message"), [("hash", "SHA-256"), ("cut", "cut off"), ("404", "no such file")])
def test_a_bad_download_is_named_and_not_kept(molecule_run, server, own_home, monkeypatch, fault, message):
    run("zoo", "add", molecule_run, "--name", "ours", "--zoo", "served")
    monkeypatch.setenv("LIGHTNING_GNN_ZOO", server)
    [served] = Path("served").glob("*.ckpt")
    Path(f"{served}.{fault}").touch()
    if fault == "hash":
        served.write_bytes(served.read_bytes() + b"!")
    elif fault == "404":
        served.unlink()
    with pytest.raises(InputError, match=message):
        load_pretrained("ours")
    assert not list(own_home.rglob("*ckpt*"))


def test_the_test_split_is_found_in_a_set_with_unreadable_rows(public_data):
    [card] = list_pretrained("ggnn-bbbp")
    assert evaluate("ggnn-bbbp", "bbbp")["test/auroc"] == pytest.approx(card["scores"]["test/auroc"], abs=2e-3)
