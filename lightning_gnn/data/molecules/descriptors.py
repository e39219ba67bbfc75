"""Targets that need no measurement, for pretraining. Worker processes import this file, so it must not import torch."""

import re
from collections.abc import Sequence
from random import Random

import numpy as np
from numpy.typing import NDArray
from rdkit import Chem, rdBase
from rdkit.Chem import Descriptors

from lightning_gnn.data.molecules.featurizer import parse

_CHEAP = re.compile(r"fr_|Num|Chi\dn|(PEOE|SMR|SlogP)_VSA|Mol|M..PartialCharge|TPSA|LabuteASA|FractionCSP3|RingCount")
DESCRIPTORS = {name: compute for name, compute in Descriptors.descList if _CHEAP.match(name)}

_SINGLE_CHAIN_BOND = Chem.MolFromSmarts("*-!@*")
_FRAGMENT_ATOMS = range(2, 15)


def flat_smiles(smiles: Sequence[str]) -> list[str]:
    """Canonical SMILES without stereochemistry, so that a molecule's stereoisomers are all one."""
    with rdBase.BlockLogs():
        return [Chem.MolToSmiles(m, isomericSmiles=False) for m in map(parse, smiles) if not isinstance(m, str)]


def fragments(smiles: Sequence[str]) -> list[str]:
    """The small molecules that are left when a seeded third of the single bonds outside rings is cut."""
    pieces = []
    with rdBase.BlockLogs():
        for text in smiles:
            if isinstance(molecule := parse(text), str):
                continue
            rng = Random(text)
            pairs = [pair for pair in molecule.GetSubstructMatches(_SINGLE_CHAIN_BOND) if rng.random() < 1 / 3]
            if bonds := [molecule.GetBondBetweenAtoms(*pair).GetIdx() for pair in pairs]:
                cut = Chem.FragmentOnBonds(molecule, bonds, addDummies=False)
                pieces += Chem.MolToSmiles(cut).split(".")
        parsed = [piece for piece in map(parse, dict.fromkeys(pieces)) if not isinstance(piece, str)]
    small = [m for m in parsed if m.GetNumAtoms() in _FRAGMENT_ATOMS and not Descriptors.NumRadicalElectrons(m)]
    return [Chem.MolToSmiles(molecule, isomericSmiles=False) for molecule in small]


def describe(smiles: Sequence[str]) -> NDArray[np.float32]:
    """Molecules × descriptors, NaN where one is undefined."""
    values = np.full((len(smiles), len(DESCRIPTORS)), np.nan, np.float32)
    with rdBase.BlockLogs():
        for row, molecule in zip(values, map(parse, smiles), strict=True):
            if not isinstance(molecule, str):
                row[:] = [compute(molecule) for compute in DESCRIPTORS.values()]
    return np.where(np.isfinite(values), values, np.nan)
