import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rdkit import Chem
from rdkit.Chem import Descriptors
from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles
from torch_geometric.utils import from_smiles

from lightning_gnn import InputError, MoleculeDataModule
from lightning_gnn.data.molecules import parallel, pool, records
from lightning_gnn.data.molecules.featurizer import BOND_TYPES, MOST_ATOMS, featurize
from tests.helpers import SMILES, molecule_rows, write_rows


@pytest.mark.parametrize("smiles", ["CC(=O)Oc1ccccc1C(=O)O", "C#N", "[Na+].[Cl-]", "O", "C[C@H](N)C(=O)O"])
def test_atoms_and_typed_bonds_agree_with_pyg(smiles):
    ours, theirs = featurize([smiles]), from_smiles(smiles)
    names = {1: "single", 2: "double", 3: "triple", 12: "aromatic"}
    bonds = zip(theirs.edge_index.T.tolist(), theirs.edge_attr[:, 0].tolist(), strict=True)
    assert {(a, b, BOND_TYPES[kind]) for a, b, kind in ours["edges"]} == {(*pair, names[kind]) for pair, kind in bonds}
    assert ours["element"].tolist() == theirs.x[:, 0].tolist()


def test_unreadable_rows_are_skipped_counted_and_listed():
    bad = ["", "CC O", "C1CC", "C(C)(C)(C)(C)C", "C" * (MOST_ATOMS + 1)]
    write_rows("a.csv", [*molecule_rows(SMILES), *(["x", smiles, 1, "no"] for smiles in bad)])
    data = MoleculeDataModule(path="a.csv", targets="size")
    assert len(data.records) == len(SMILES)
    assert "Skipped 5 that cannot be used:" in data.summary()
    causes = ["empty", "space", "not valid", "valence", "limit is 2,000 atoms"]
    for row, (line, cause) in enumerate(zip(data.records.skipped, causes, strict=True), start=len(SMILES) + 2):
        assert line.startswith(f"row {row},") and cause in line


def parts_of(data, key):
    smiles = data.records.table.text("smiles")
    return [{key(text) for text in smiles.iloc[part]} for part in (data.parts.train, data.parts.val, data.parts.test)]


@given(st.integers(0, 99))
def test_scaffolds_and_repeated_molecules_stay_in_one_part(seed):
    again = [Chem.MolToSmiles(Chem.MolFromSmiles(text), rootedAtAtom=2) for text in SMILES]
    path = write_rows("a.csv", molecule_rows(SMILES + again))
    for split, key in (("scaffold", MurckoScaffoldSmiles), ("random", Chem.CanonSmiles)):
        data = MoleculeDataModule(path=path, targets="size", split=split, split_seed=seed, split_sizes=(0.6, 0.2, 0.2))
        parts = parts_of(data, key)
        assert all(parts) and sum(map(len, parts)) == len(set.union(*parts))
        assert sorted(np.r_[data.parts.train, data.parts.val, data.parts.test]) == list(range(160))
    assert "80 rows repeat a molecule of an earlier row." in data.summary()


def test_a_small_set_of_few_scaffolds_has_all_three_parts(molecule_file):
    assert all(parts_of(MoleculeDataModule(path=molecule_file, targets="size"), MurckoScaffoldSmiles))


def test_a_users_split_is_kept_and_its_faults_are_named():
    frame = pd.DataFrame(
        {"smiles": ["C", "CC", "CCC", "C"], "y": [0.5, 1, 2, 3], "set": ["Train", "train", "valid", "test"]}
    )
    data = MoleculeDataModule(frame=frame, split_column="set")
    assert [list(part) for part in (data.parts.train, data.parts.val, data.parts.test)] == [[0, 1], [2], [3]]
    assert any("1 held-out rows of your split repeat" in line for line in data.summary())
    assert (data.spec.targets[0].mean, data.spec.targets[0].std) == (0.75, 0.25)
    with pytest.raises(InputError, match="row 3, column 'set': 'vald'"):
        MoleculeDataModule(frame=frame.replace("valid", "vald"), split_column="set").make_split()


@pytest.mark.parametrize("split", ["scaffold", "random"])
def test_folds_test_each_item_once_and_keep_validation_apart(molecule_file, split):
    folds = [fold.parts for fold in MoleculeDataModule(path=molecule_file, targets="polar", split=split).folds(5, 0)]
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(80))
    for fold in folds:
        assert len(fold.val) and sorted(np.r_[fold.train, fold.val, fold.test]) == list(range(80))
        assert sum(SMILES[i][0] in "ON" for i in fold.test) == 8


def test_features_are_cached_by_content(monkeypatch):
    MoleculeDataModule(path=write_rows("a.csv", molecule_rows(SMILES[:7]))).read()
    monkeypatch.setattr(records, "featurize_all", None)
    assert len(MoleculeDataModule(path=write_rows("b.csv", molecule_rows(SMILES[:7]))).read()) == 7
    with pytest.raises(TypeError):
        MoleculeDataModule(path=write_rows("a.csv", molecule_rows(SMILES[1:8]))).read()


def test_workers_give_what_one_process_gives(monkeypatch):
    monkeypatch.setattr(parallel, "_PER_JOB", 7)
    monkeypatch.setattr(parallel, "_FEWEST_FOR_WORKERS", 1)
    smiles = [*SMILES, "bad", "O"]
    np.testing.assert_equal(parallel.featurize_all(smiles, with_identity=True), featurize(smiles, with_identity=True))


@pytest.mark.parametrize(
    ("name", "rows", "targets", "kind"),
    [
        ("esol", 1128, 1, "regression"),
        ("freesolv", 642, 1, "regression"),
        ("Lipophilicity", 4200, 1, "regression"),
        ("bace", 1513, 1, "binary"),
        ("bbbp", 2050, 1, "binary"),
        ("tox21", 7831, 12, "binary"),
        ("clintox", 1484, 2, "binary"),
    ],
)
def test_moleculenet_has_its_published_counts(public_data, name, rows, targets, kind):
    data = MoleculeDataModule(name=name)
    assert len(data.records) + len(data.records.skipped) == rows
    assert [target.kind for target in data.found_targets] == [kind] * targets


def test_the_pretraining_pool_leaves_out_held_out_molecules_even_as_fragments(own_home):
    (own_home / "data/splits").mkdir(parents=True)
    rows = [["smiles", "split0", "split1"], ["C1=CC=CC=C1", "train", "test"], [SMILES[3], "val", "train"]]
    write_rows(own_home / "data/splits/toy.csv", [*rows, [SMILES[4], "train", "train"]])
    frame = pool.pool_frame(SMILES).set_index("smiles")
    assert {"c1ccccc1", Chem.CanonSmiles(SMILES[3])}.isdisjoint(frame.index)
    assert {"C1CCCCC1", Chem.CanonSmiles(SMILES[4])} <= set(frame.index)
    logp = Descriptors.MolLogP(Chem.MolFromSmiles("C1CCCCC1"))
    assert frame.loc["C1CCCCC1", "asinh_MolLogP"] == pytest.approx(np.arcsinh(logp), abs=1e-3)
