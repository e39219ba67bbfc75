"""Tables as people save them: each gives what the clean file gives, or names its fault."""

import csv
import gzip
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook
from rdkit import Chem

from lightning_gnn import InputError, MoleculeDataModule, predict
from lightning_gnn.data.tables.numbers import parse_numbers
from lightning_gnn.data.tables.read import read_table
from lightning_gnn.data.tables.table import Table
from lightning_gnn.data.tables.write import write_table
from lightning_gnn.data.text import text_lines
from tests.helpers import write_rows

ROWS = [
    ["name", "smiles", "logS"],
    ["éthanol", "CCO", "1.1"],
    ["1,4-dioxane", "C1COCCO1", "-0.25"],
    ["007", "c1ccccc1", "-1.64"],
    ["NA", "CC(=O)[O-].[Na+]", "12.5"],
]


def text(delimiter=",", mark=".", end="\n", **dialect):
    out = io.StringIO()
    rows = [[name, smiles, value.replace(".", mark)] for name, smiles, value in ROWS]
    csv.writer(out, delimiter=delimiter, lineterminator=end, **dialect).writerows(rows)
    return out.getvalue()


def assert_clean(data):
    table = data.records.table
    assert table.text("name").tolist() == [row[0] for row in ROWS[1:]]
    assert [Chem.CanonSmiles(s) for s in table.text("smiles")] == [Chem.CanonSmiles(row[1]) for row in ROWS[1:]]
    assert data.labels.y[:, 0].tolist() == [1.1, -0.25, -1.64, 12.5]


SAVED = {
    "clean.csv": text().encode(),
    "semicolons.csv": text(";").encode(),
    "decimal-commas.csv": text(";", ",").encode(),
    "quoted-decimal-commas.csv": text(",", ",").encode(),
    "tabs.tsv": text("\t").encode(),
    "tabs-in-a.csv": text("\t").encode(),
    "all-quoted.csv": text(quoting=csv.QUOTE_ALL).encode(),
    "title.csv": f"Solubility, batch 7\n\n{text()}".encode(),
    "padded-title.csv": f"Solubility;;\n;;\n{text(';')}".encode(),
    "sep.csv": f"sep=;\n{text(';')}".encode(),
    "bom.csv": text().encode("utf-8-sig"),
    "windows.csv": text(end="\r\n").encode("cp1252"),
    "unicode.txt": text("\t", end="\r\n").encode("utf-16"),
    "old-mac.csv": text(end="\r").encode(),
    "blank-rows.csv": (text(end="\n\n") + ",,\n").encode(),
    "trailing-commas.csv": text(end=",\n").encode(),
    "typographic-minus.csv": text().replace(",-", ",−").encode(),
    "ZIPPED.CSV.GZ": gzip.compress(text().encode(), mtime=0),
}


@pytest.mark.parametrize("name", SAVED)
def test_text_files_equal_the_clean_one(name):
    Path(name).write_bytes(SAVED[name])
    assert_clean(MoleculeDataModule(path=name))


def test_spreadsheets_parquet_sdf_and_frames_equal_the_clean_file():
    frame = pd.DataFrame(ROWS[1:], columns=ROWS[0]).astype({"logS": float})
    frame.to_parquet("a.parquet")
    with xlsxwriter.Workbook("a.xlsx") as book:
        book.add_worksheet("Cover").write("A1", "Exported from the lab's database")
        sheet = book.add_worksheet()
        sheet.write("A1", "Solubility")
        for number, row in enumerate([ROWS[0], *frame.to_numpy().tolist()], start=2):
            sheet.write_row(number, 0, row)
    with Chem.SDWriter("a.sdf") as writer:
        for name, smiles, value in ROWS[1:]:
            molecule = Chem.AddHs(Chem.MolFromSmiles(smiles))
            molecule.SetProp("_Name", name)
            molecule.SetProp("logS", value)
            writer.write(molecule)
    for name in ("a.parquet", "a.xlsx", "a.sdf"):
        Path(f"{name}.gz").write_bytes(gzip.compress(Path(name).read_bytes()))
        assert_clean(MoleculeDataModule(path=name))
        assert_clean(MoleculeDataModule(path=f"{name}.gz"))
    assert_clean(MoleculeDataModule(frame=frame))


@pytest.mark.parametrize("column", ["Smiles", "canonical_smiles", "mol", "whatever"])
def test_the_smiles_column_is_found_and_named(column):
    data = MoleculeDataModule(path=write_rows("a.csv", [["name", column, "logS"], *ROWS[1:]]))
    assert f"SMILES are in column {column!r}." in data.records.notes


def test_two_smiles_columns_are_listed():
    write_rows("a.csv", [["solute_smiles", "solvent_smiles", "y"], ["CCO", "O", 1], ["CCC", "CO", 2]])
    with pytest.raises(InputError, match=r"'solute_smiles', 'solvent_smiles'.*--data.smiles_column"):
        MoleculeDataModule(path="a.csv").read()


@pytest.mark.parametrize(("name", "content"), [("a.smi", "CCO 1.5\nCCN\t2.5\n"), ("a.csv", "CCO,1.5\nCCN,2.5\n")])
def test_a_file_with_no_header_keeps_its_first_molecule(name, content):
    Path(name).write_text(content)
    assert MoleculeDataModule(path=name).labels.y[:, 0].tolist() == [1.5, 2.5]


def test_several_candidate_targets_are_listed_and_an_id_is_never_taken():
    write_rows("a.csv", [["id", "smiles", "calc", "expt"], [1, "CCO", 1.2, 1.3], [2, "CCN", 2.2, 2.6]])
    with pytest.raises(InputError, match=r"--data.targets.*'id', 'calc', 'expt'"):
        MoleculeDataModule(path="a.csv").find_targets()
    write_rows("b.csv", [["id", "smiles"], [1, "CCO"], [2, "CCN"]])
    with pytest.raises(InputError, match=r"--data\.targets"):
        MoleculeDataModule(path="b.csv").find_targets()


def with_targets(*cells, **options):
    write_rows("a.csv", [["smiles", "y"], *(["C" * (i % 50 + 1), cell] for i, cell in enumerate(cells))])
    return MoleculeDataModule(path="a.csv", targets=["y"], **options)


@pytest.mark.parametrize("classes", [("1", "2"), ("-1", "1"), ("inactive", "active"), ("no", "yes"), ("FALSE", "TRUE")])
def test_two_labels_are_classes_as_written_with_the_positive_last(classes):
    data = with_targets(classes[1], classes[0], "", classes[1].title())
    assert (data.found_targets[0].kind, data.found_targets[0].classes) == ("binary", classes)
    np.testing.assert_array_equal(data.labels.y[:, 0], [1, 0, np.nan, 1])


def test_the_kind_of_target_is_inferred_and_can_be_set():
    grades = [1, 2, 3] * 10
    assert with_targets(*grades).found_targets[0].kind == "multiclass"
    assert with_targets(*grades, target_kind="regression").found_targets[0].kind == "regression"
    assert with_targets(*range(30)).found_targets[0].kind == "regression"


def test_bounds_are_read_and_other_text_is_named():
    labels = with_targets("1.5", "<5", ">= 10", "NA").labels
    np.testing.assert_array_equal(labels.y[:, 0], [1.5, 5, 10, np.nan])
    assert labels.bounds[:, 0].tolist() == [0, -1, 1, 0]
    with pytest.raises(InputError, match="row 3, column 'y': 'ND' is not a number"):
        with_targets("1.5", "ND", "2.5").find_targets()
    with pytest.raises(InputError, match="numbers with units"):
        with_targets(*(f"{i} nM" for i in range(100))).find_targets()


def test_a_chembl_export_has_its_bounds_and_must_have_one_unit():
    rows = [["Molecule ChEMBL ID", "Smiles", "Standard Relation", "Standard Value", "Standard Units"]]
    rows += [["CHEMBL1", "CCO", "'='", "12.5", "nM"], ["CHEMBL2", "CCN", "'>'", "10000", "nM"]]
    options = {"path": write_rows("a.csv", rows, delimiter=";", quoting=csv.QUOTE_ALL), "targets": "Standard Value"}
    assert MoleculeDataModule(**options).labels.bounds[:, 0].tolist() == [0, 1]
    write_rows("a.csv", [*rows, ["CHEMBL3", "CCC", "'='", "1.5", "ug.mL-1"]], delimiter=";")
    with pytest.raises(InputError, match="mixes units"):
        MoleculeDataModule(**options).summary()


def test_two_columns_of_one_name_matter_only_if_used():
    write_rows("a.csv", [["smiles", "y", "y", "z"], ["CCO", 1.5, 2.5, 3.5], ["CCN", 1.1, 2.1, 3.1]])
    assert MoleculeDataModule(path="a.csv", targets="z").labels.y[:, 0].tolist() == [3.5, 3.1]
    with pytest.raises(InputError, match="2 columns named 'y'"):
        MoleculeDataModule(path="a.csv", targets="y").find_targets()


def test_utf_8_is_never_taken_for_windows_1252():
    Path("a.csv").write_text("id,score\nn0,−0.09\nn1,0.5\n", encoding="utf-8")
    assert "−0.09" in "".join(text_lines(Path("a.csv")))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234.5", "2,000"], [1234.5, 2000]),
        (["1.234,5", "2,000"], [1234.5, 2]),
        (["1 234,5", "1,5E-3"], [1234.5, 0.0015]),
        (["1 744,875", "2.5"], [1744.875, 2.5]),
        (["1,234", "2,000"], [np.nan, np.nan]),
    ],
)
def test_a_column_settles_its_decimal_mark_or_is_refused(cells, expected):
    numbers = parse_numbers(Table("a", pd.DataFrame({"y": cells}, dtype="string"), ","), "y")
    np.testing.assert_array_equal(numbers.values, expected)
    assert all("could be" in fault for fault in numbers.faults.values())
    assert len(numbers.faults) == np.isnan(expected).sum()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"", "is empty"),
        ("a.csv", b"smiles,y\n", "holds no molecules"),
        ("a.csv", b"smiles,y\nCCO,1\nCCN,2\nCCC,3,5\n", "row 4: 3 cells under a header of 2"),
        ("a.csv", b'smiles,y\nCCO,1\n"CCN,2\nCCC,3\n', "row 3.*quotation mark"),
        ("a.csv", bytes(range(256)), "not text"),
        ("a.csv.gz", gzip.compress(text().encode(), mtime=0)[:30], "file is whole"),
        ("a.xlsx", b"smiles,y", "spreadsheet"),
        ("a.parquet", b"smiles,y", "Parquet"),
    ],
)
def test_a_broken_file_is_named_with_its_cause(name, content, message):
    Path(name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        MoleculeDataModule(path=name).summary()


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.csv.gz", "a.xlsx", "a.parquet"])
@given(st.lists(st.sampled_from(["=1+1", "007", "NA", 'a "b"', "a,b;c", "two\nlines", "é", "{=A1}"]), min_size=1))
def test_text_comes_back_as_it_was_written(name, cells):
    frame = pd.DataFrame({"number": list(map(str, range(len(cells)))), "cell": cells})
    write_table([frame[:1], frame[1:]], name)
    assert read_table(name, lambda row: row[0].isdigit()).frame["cell"].tolist() == cells


def test_a_failed_write_leaves_the_old_file_and_no_other():
    def chunks():
        yield pd.DataFrame({"a": [1]})
        raise InputError("later on")

    Path("out.csv").write_text("old")
    with pytest.raises(InputError):
        write_table(chunks(), "out.csv")
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("out.csv", "old")]


@pytest.mark.parametrize(
    ("name", "content"), [("a.txt", "C1CC\nCCO\nCCN\n"), ("a.smi", "ID\tSMILES\na\tC1CC\nb\tCCO\nc\tCCN\n")]
)
def test_a_first_molecule_that_is_mistyped_keeps_its_row(name, content):
    Path(name).write_text(content)
    assert predict("ggnn-esol", name)["error"].map(bool).tolist() == [True, False, False]


def test_a_sheet_gets_plain_numbers_as_numbers():
    write_table([pd.DataFrame({"id": ["007", "8"], "y": ["-0.92", ""]}, dtype="string")], "a.xlsx")
    assert CalamineWorkbook.from_path("a.xlsx").get_sheet_by_index(0).to_python()[1:] == [["007", -0.92], ["8", ""]]
