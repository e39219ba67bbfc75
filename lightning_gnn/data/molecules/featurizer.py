"""SMILES to graphs. Worker processes import this file, so it must not import torch.

Checkpoints name the version that they were trained with. A change to any feature is a new
version, and the old ones must stay.
"""

import hashlib
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rdkit import Chem, rdBase
from rdkit.Chem import rdMolDescriptors

VERSION = 1
MOST_ATOMS = 2000
BOND_TYPES = ("single", "aromatic", "double", "triple")
IDENTITIES = ("canonical", "flat", "scaffold")

_NO_IDENTITY: tuple[str, ...] = ("",) * len(IDENTITIES)
_MOST_CHARACTERS = 20 * MOST_ATOMS
_ELEMENTS = (6, 7, 8, 9, 15, 16, 17, 35, 53, 5, 14)
_RING_SIZES = (3, 4, 5, 6, 7)
_MASSES = np.array([Chem.GetPeriodicTable().GetAtomicWeight(number) for number in range(119)])
_PARSING = Chem.SmilesParserParams()
_PARSING.parseName = False  # or "CC O" would be ethane, named O

FEATURES = 37

Arrays = dict[str, NDArray[Any]]


def parse(smiles: str) -> Chem.Mol | str:
    """A molecule, or else why the text is none."""
    if not smiles:
        return "the SMILES is empty"
    if not (smiles.isascii() and smiles.isprintable()):
        return "the SMILES holds a character that is not plain ASCII"
    if len(smiles) > MOST_ATOMS:  # shorter text cannot hold too many atoms
        bare = Chem.MolFromSmiles(smiles, sanitize=False) if len(smiles) <= _MOST_CHARACTERS else None
        if len(smiles) > _MOST_CHARACTERS or (bare and bare.GetNumAtoms() > MOST_ATOMS):
            return f"the molecule is too large; the limit is {MOST_ATOMS:,} atoms"
    molecule = Chem.MolFromSmiles(smiles, _PARSING)
    if molecule is not None and molecule.GetNumAtoms():
        return molecule
    if " " in smiles:
        return "the SMILES holds a space"
    bare = Chem.MolFromSmiles(smiles, sanitize=False)
    problems = Chem.DetectChemistryProblems(bare) if bare else []
    return f"invalid SMILES: {problems[0].Message().strip()}" if problems else "not valid SMILES"


def featurize(smiles: Sequence[str], with_identity: bool = False) -> Arrays:
    """Flat arrays for some molecules. One that cannot be read has no atoms, and an `error`.

    Python's calls into RDKit are what costs, so few are made per atom and none per bond.
    """
    atoms: list[tuple[int, ...]] = []
    polar_area: list[float] = []
    bonds: list[NDArray[Any]] = [np.zeros((3, 0))]
    ring_atoms: list[tuple[int, int]] = []
    sizes, errors, identities = [], [], []
    with rdBase.BlockLogs():
        for text in smiles:
            molecule = parse(text)
            if isinstance(molecule, str):
                sizes.append((0, 0))
                errors.append(molecule)
                identities.append(_NO_IDENTITY)
                continue
            orders = Chem.GetAdjacencyMatrix(molecule, useBO=True)
            target, source = (orders + orders.T).nonzero()  # a dative bond is entered one way only
            bonds.append(np.array([source, target, np.maximum(orders[target, source], orders[source, target])]))
            first = len(atoms)
            ring_atoms += [(first + atom, len(ring)) for ring in molecule.GetRingInfo().AtomRings() for atom in ring]
            atoms += [
                (a.GetAtomicNum(), a.GetTotalNumHs(), a.GetFormalCharge(), a.GetHybridization(), a.GetChiralTag())
                for a in map(molecule.GetAtomWithIdx, range(len(orders)))
            ]
            polar_area += rdMolDescriptors._CalcTPSAContribs(molecule)
            sizes.append((len(orders), len(source)))
            errors.append("")
            identities.append(_identity(molecule) if with_identity else _NO_IDENTITY)

    atom_counts, edge_counts = np.array(sizes, np.int64).reshape(-1, 2).T
    source, target, order = np.concatenate(bonds, axis=1)
    edge_type = np.digitize(np.asarray(order), [1, 1.5, 2], right=True)
    facts = np.fromiter(chain.from_iterable(atoms), np.int64).reshape(-1, 5)
    owner = target.astype(np.int64) + (atom_counts.cumsum() - atom_counts).repeat(edge_counts)
    columns = _columns(facts, np.array(polar_area), owner, edge_type, np.array(ring_atoms, np.int64).reshape(-1, 2))
    digests = np.array(identities, dtype="S32").reshape(-1, len(IDENTITIES)).T
    return {
        "atom_counts": atom_counts,
        "edge_counts": edge_counts,
        "x": np.column_stack([column.astype(np.float16) for column in columns]),
        "element": facts[:, 0].astype(np.uint8),
        "edges": np.column_stack([source, target, edge_type]).astype(np.int16),
        "failed": np.array([bool(error) for error in errors], bool),
        "errors": np.array([error for error in errors if error], str),
        **dict(zip(IDENTITIES, digests, strict=True)),
    }


def _columns(
    facts: NDArray[Any], polar_area: NDArray[Any], owner: NDArray[Any], edge_type: NDArray[Any], rings: NDArray[Any]
) -> Iterator[NDArray[Any]]:
    """The atom features, scaled to about 1."""
    element, hydrogens, charge, hybridization, chirality = facts.T

    def count(atoms: NDArray[Any]) -> NDArray[Any]:
        return np.bincount(atoms, minlength=len(facts))

    yield element[:, None] == _ELEMENTS
    yield ~np.isin(element, _ELEMENTS)
    yield np.minimum(count(owner), 4)[:, None] == range(5)
    yield np.minimum(hydrogens, 3)[:, None] == range(4)
    yield np.column_stack([np.maximum(-charge, 0), np.maximum(charge, 0)])
    yield hybridization[:, None] == [Chem.HybridizationType.SP, Chem.HybridizationType.SP2, Chem.HybridizationType.SP3]
    yield count(owner[edge_type == BOND_TYPES.index("aromatic")]) > 0
    yield chirality != 0  # which way it turns depends on how the SMILES was written
    yield count(rings[:, 0])[:, None] > [0, 1]
    for size in _RING_SIZES:
        yield count(rings[rings[:, 1] == size, 0]) > 0
    yield _MASSES[element] / 50
    yield polar_area / 15


def _identity(molecule: Chem.Mol) -> tuple[str, ...]:
    """Digests of the canonical SMILES, of that without stereochemistry, and of the Murcko scaffold."""
    scaffold = Chem.MurckoDecompose(molecule)
    scaffold.UpdatePropertyCache(strict=False)
    Chem.FastFindRings(scaffold)
    texts = Chem.MolToSmiles(molecule), *(Chem.MolToSmiles(m, isomericSmiles=False) for m in (molecule, scaffold))
    return tuple(hashlib.blake2b(text.encode(), digest_size=16).hexdigest() for text in texts)


def element_symbol(number: int) -> str:
    return str(Chem.GetPeriodicTable().GetElementSymbol(number))
