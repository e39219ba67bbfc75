"""What a target column is taken for, and how its rows are divided."""

import numpy as np
import pandas as pd
import pytest

from lightning_gnn import InputError, MoleculeDataModule
from lightning_gnn.data.splits import Population
from tests.helpers import SMILES


def molecules(cells, **more):
    frame = pd.DataFrame({"smiles": SMILES, "y": np.resize(cells, len(SMILES))} | more)
    return MoleculeDataModule(frame=frame, targets="y")


@pytest.mark.parametrize(
    ("cells", "classes"),
    [
        (["inhibitor", "inhibitor", "non-inhibitor"], ("non-inhibitor", "inhibitor")),
        (["hit", "miss"], ("miss", "hit")),
        (["benign", "benign", "agonist"], ("benign", "agonist")),
        (["0", "1", "None"], ("0", "1")),
        (["Mild", "None", "Severe"], ("Mild", "None", "Severe")),
        (["95.0", "99.0", *[""] * 78], ()),
        (["5.5", "None", "7.25"], ()),
    ],
)
def test_classes_and_their_order(cells, classes):
    data = molecules(cells)
    assert data.found_targets[0].classes == classes
    assert np.isnan(data.labels.y).any() == ("" in cells or ("None" in cells and "None" not in classes))


@pytest.mark.parametrize(
    ("cells", "message"),
    [(["7%", "13%", "80%"], "units"), (["10 nM", "300 nM", "2 uM"], "units"), (["active", "inactive", "ND"], "row 3")],
)
def test_what_only_looks_like_classes_is_refused(cells, message):
    with pytest.raises(InputError, match=message):
        molecules(cells).find_targets()


def test_pooled_assays_and_a_wide_range_are_pointed_out():
    summary = " ".join(molecules([0.5, 2.5, 3.5, 9000.5], **{"Standard Type": ["Ki", "IC50"] * 40}).summary())
    assert "pooled: IC50, Ki" in summary and "logarithm" in summary


def test_stereoisomers_stay_in_one_part_of_a_random_split():
    frame = pd.DataFrame({"smiles": ["C[C@H](N)O", "C[C@@H](N)O", "CCO"], "y": [0.1, 0.2, 0.3]})
    first, second, other = MoleculeDataModule(frame=frame, split="random").groups()
    assert first == second != other


def test_folds_of_uneven_groups_are_even_and_differ_by_seed():
    groups = np.repeat(np.arange(64), [20, 20, 10, 10, *[1] * 60])
    population = Population(np.arange(120), groups, np.zeros(120, int))
    first, second = (population.folds("scaffold", 5, 0.1, seed) for seed in (0, 1))
    assert [len(fold.test) for fold in first] == [24] * 5
    assert {tuple(fold.test) for fold in first} != {tuple(fold.test) for fold in second}
