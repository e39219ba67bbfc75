"""The MoleculeNet sets (Wu et al., 2018), the example data that RDKit installs, and the pretraining set."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from lightning_gnn.data.download import fetch_public
from lightning_gnn.data.molecules.columns import is_molecule_row
from lightning_gnn.data.tables.read import read_table
from lightning_gnn.data.tables.table import Table
from lightning_gnn.errors import require, suggestion

URL = "https://deepchemdata.s3-us-west-1.amazonaws.com/datasets"

_TOX21 = ("NR-AR", "NR-AR-LBD", "NR-AhR", "NR-Aromatase", "NR-ER", "NR-ER-LBD", "NR-PPAR-gamma")
_TOX21_STRESS = ("SR-ARE", "SR-ATAD5", "SR-HSE", "SR-MMP", "SR-p53")


class PublicSet(NamedTuple):
    download: str
    targets: tuple[str, ...]
    """Empty where all other columns are."""
    smiles_column: str = "smiles"


SETS = {
    "esol": PublicSet("delaney-processed.csv", ("measured log solubility in mols per litre",)),
    "freesolv": PublicSet("SAMPL.csv", ("expt",)),
    "lipo": PublicSet("Lipophilicity.csv", ("exp",)),
    "bace": PublicSet("bace.csv", ("Class",), "mol"),
    "bbbp": PublicSet("BBBP.csv", ("p_np",)),
    "tox21": PublicSet("tox21.csv.gz", (*_TOX21, *_TOX21_STRESS)),
    "clintox": PublicSet("clintox.csv.gz", ("FDA_APPROVED", "CT_TOX")),
    "hiv": PublicSet("HIV.csv", ("HIV_active",)),
    "chembl2321810": PublicSet("", ("Act",)),
    "descriptors": PublicSet("", ()),
}


def public_name(name: str) -> str:
    return {"lipophilicity": "lipo"}.get(name.casefold(), name.casefold())


def read_public(name: str) -> Table:
    name = public_name(name)
    require(name in SETS, f"There is no molecule set {name!r}. {suggestion(name, SETS)} For a file, use --data.path.")
    download = SETS[name].download
    if download:
        file = download.removesuffix(".gz")
        table = read_table(fetch_public(f"moleculenet/{name}/raw", {file: f"{URL}/{download}"}) / file, is_molecule_row)
    elif name == "descriptors":
        from lightning_gnn.data.molecules.pool import pool_frame

        sets = (read_public(other).text(facts.smiles_column) for other, facts in SETS.items() if facts.download)
        table = Table(name, pool_frame([smiles for column in sets for smiles in column.tolist()]))
    else:
        table = _read_rdkit_example()
    return replace(table, source=name, structure_column=SETS[name].smiles_column)


def _read_rdkit_example() -> Table:
    from rdkit import RDConfig

    folder = Path(RDConfig.RDContribDir, "FreeWilson", "data")
    require(folder.is_dir(), f"This build of RDKit has no {folder}. Install the one from PyPI: pip install rdkit.")
    compounds = read_table(folder / "CHEMBL2321810.smi", is_molecule_row)
    activity = read_table(folder / "CHEMBL2321810_act.csv", lambda cells: cells[0].isdigit()).frame.set_index("Name")
    return replace(compounds, frame=compounds.frame.join(activity, on="name"))
