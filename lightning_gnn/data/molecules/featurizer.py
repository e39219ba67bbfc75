"""SMILES to graphs. Worker processes import this file, so it must not import torch.

Checkpoints name the version that they were trained with. A change to any feature is a new
version, and the old ones must stay.
"""

import hashlib
from collections.abc import Callable, Iterator, Sequence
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
_HYBRIDIZATIONS = (Chem.HybridizationType.SP, Chem.HybridizationType.SP2, Chem.HybridizationType.SP3)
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

    Python's calls into RDKit are what costs, so few are made per atom and none per bond. Each kind
    is made for all molecules in a row, which keeps its code in the processor's cache.
    """
    with rdBase.BlockLogs():
        parsed = list(map(parse, smiles))
        identities = [_identity(m) if with_identity and not isinstance(m, str) else _NO_IDENTITY for m in parsed]
    molecules = [Chem.Mol() if isinstance(molecule, str) else molecule for molecule in parsed]
    atom_counts = np.array([molecule.GetNumAtoms() for molecule in molecules], np.int64)
    atoms = [atom for m in molecules for atom in map(m.GetAtomWithIdx, range(m.GetNumAtoms()))]
    first_atoms, element = atom_counts.cumsum() - atom_counts, _each(Chem.Atom.GetAtomicNum, atoms)

    bonds = list(map(_bonds, molecules))
    edge_counts = np.array([rows.shape[1] for rows in bonds], np.int64)
    source, target, order = np.concatenate([np.zeros((3, 0)), *bonds], axis=1)
    edge_type = np.digitize(np.asarray(order), [1, 1.5, 2], right=True)
    owner = target.astype(np.int64) + first_atoms.repeat(edge_counts)

    columns = [*_atom_columns(atoms, element, owner, edge_type), *_ring_columns(molecules, first_atoms, len(atoms))]
    polar_area = np.fromiter(chain.from_iterable(map(rdMolDescriptors._CalcTPSAContribs, molecules)), np.float64)
    columns += [_MASSES[element] / 50, polar_area / 15]  # scaled to about 1
    digests = np.array(identities, dtype="S32").reshape(-1, len(IDENTITIES)).T
    return {
        "atom_counts": atom_counts,
        "edge_counts": edge_counts,
        "x": np.column_stack([column.astype(np.float16) for column in columns]),
        "element": element.astype(np.uint8),
        "edges": np.column_stack([source, target, edge_type]).astype(np.int16),
        "failed": atom_counts == 0,
        "errors": np.array([error for error in parsed if isinstance(error, str)], str),
        **dict(zip(IDENTITIES, digests, strict=True)),
    }


def _each(getter: Callable[[Chem.Atom], int], atoms: list[Chem.Atom]) -> NDArray[np.int64]:
    return np.fromiter(map(getter, atoms), np.int64, len(atoms))


def _bonds(molecule: Chem.Mol) -> NDArray[Any]:
    """Sources, targets and bond orders, with each bond both ways."""
    orders = Chem.GetAdjacencyMatrix(molecule, useBO=True)
    orders = np.maximum(orders, orders.T)  # a dative bond is entered one way only
    target, source = orders.nonzero()
    return np.array([source, target, orders[target, source]])


def _atom_columns(
    atoms: list[Chem.Atom], element: NDArray[Any], owner: NDArray[Any], edge_type: NDArray[Any]
) -> Iterator[NDArray[Any]]:
    charge = _each(Chem.Atom.GetFormalCharge, atoms)
    yield element[:, None] == _ELEMENTS
    yield ~np.isin(element, _ELEMENTS)
    yield np.minimum(np.bincount(owner, minlength=len(atoms)), 4)[:, None] == range(5)
    yield np.minimum(_each(Chem.Atom.GetTotalNumHs, atoms), 3)[:, None] == range(4)
    yield np.column_stack([np.maximum(-charge, 0), np.maximum(charge, 0)])
    yield _each(Chem.Atom.GetHybridization, atoms)[:, None] == _HYBRIDIZATIONS
    yield np.bincount(owner[edge_type == BOND_TYPES.index("aromatic")], minlength=len(atoms)) > 0
    yield _each(Chem.Atom.GetChiralTag, atoms) != 0  # which way it turns depends on how the SMILES was written


def _ring_columns(molecules: list[Chem.Mol], first_atoms: NDArray[Any], atoms: int) -> Iterator[NDArray[Any]]:
    rings = [molecule.GetRingInfo().AtomRings() for molecule in molecules]
    sizes = np.array([len(ring) for own in rings for ring in own], np.int64)
    members = np.array([atom for own in rings for ring in own for atom in ring], np.int64)
    members += first_atoms.repeat(list(map(len, rings))).repeat(sizes)
    yield np.bincount(members, minlength=atoms)[:, None] > [0, 1]
    for size in _RING_SIZES:
        yield np.bincount(members[sizes.repeat(sizes) == size], minlength=atoms) > 0


def _identity(molecule: Chem.Mol) -> tuple[str, ...]:
    """Digests of the canonical SMILES, of that without stereochemistry, and of the Murcko scaffold."""
    scaffold = Chem.MurckoDecompose(molecule)
    scaffold.UpdatePropertyCache(strict=False)
    Chem.FastFindRings(scaffold)
    texts = Chem.MolToSmiles(molecule), *(Chem.MolToSmiles(m, isomericSmiles=False) for m in (molecule, scaffold))
    return tuple(hashlib.blake2b(text.encode(), digest_size=16).hexdigest() for text in texts)


def element_symbol(number: int) -> str:
    return str(Chem.GetPeriodicTable().GetElementSymbol(number))
