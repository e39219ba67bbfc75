"""Downloads, against a loopback server, and the citation graphs."""

import gzip
import hashlib
import os
import pickle
import shutil
import tarfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from torch_geometric.datasets import Planetoid

from lightning_gnn import CitationDataModule, InputError
from lightning_gnn.data import citation, download

CONTENT = b"smiles,y\nCCO,1\n" * 50


@pytest.fixture(autouse=True)
def toy_set(monkeypatch, own_home):
    monkeypatch.setitem(download.CHECKSUMS, "toy/raw", {"a.csv": hashlib.sha256(CONTENT).hexdigest()})


def fetch(url):
    return download.fetch_public("toy/raw", {"a.csv": url}) / "a.csv"


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz", "toy.zip", "toy.tar.gz"])
def test_a_file_is_downloaded_unpacked_and_then_used_as_it_is(server, name):
    Path("served/a.csv").write_bytes(CONTENT)
    Path("served/a.csv.gz").write_bytes(gzip.compress(CONTENT))
    with zipfile.ZipFile("served/toy.zip", "w") as archive, tarfile.open("served/toy.tar.gz", "w:gz") as tar:
        archive.write("served/a.csv", "TOY/a.csv")
        tar.add("served/a.csv", "raw/a.csv")
    assert fetch(f"{server}/{name}").read_bytes() == CONTENT
    fetch(f"{server}/gone").write_bytes(b"edited")
    assert fetch(f"{server}/gone").read_bytes() == b"edited"


def test_jobs_that_race_download_once(server, said):
    Path("served/a.csv").write_bytes(CONTENT)
    with ThreadPoolExecutor(4) as jobs:
        assert {path.read_bytes() for path in jobs.map(fetch, [f"{server}/a.csv"] * 4)} == {CONTENT}
    assert said.text.count("Downloading") == 1


@pytest.mark.parametrize("fault", ["missing", "changed", "cut"])
def test_a_failed_download_keeps_nothing_and_says_what_to_put_where(server, own_home, fault):
    if fault != "missing":
        Path("served/a.csv").write_bytes(CONTENT + b"!" * (fault == "changed"))
        Path(f"served/a.csv.{fault}").touch()
    with pytest.raises(InputError, match=f"put a.csv .* in {own_home}/data/toy/raw"):
        fetch(f"{server}/a.csv")
    assert not list(own_home.rglob("*a.csv*"))


def test_a_planetoid_pickle_cannot_run_code():
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, ("made",)

    Path("ind.cora.y").write_bytes(pickle.dumps(MakesAFolder()))
    with pytest.raises(InputError, match=r"asks for \w+\.mkdir"):
        citation._unpickle(Path("ind.cora.y"))
    assert not Path("made").exists()


def test_cora_is_downloaded_on_first_use(public_data, server, monkeypatch):
    shutil.copytree(public_data / "planetoid/Cora/raw", "served", dirs_exist_ok=True)
    monkeypatch.setattr(citation, "URL", server)
    monkeypatch.delenv("LIGHTNING_GNN_DATA")
    assert str(CitationDataModule(name="cora").parts) == "140 train, 500 validation, 1,000 test (public)"


@pytest.mark.parametrize("name", ["Cora", "CiteSeer", "PubMed"])
def test_citation_graphs_equal_pygs(public_data, name):
    shutil.copytree(public_data / "planetoid" / name / "raw", Path(name, "raw"))
    theirs, data = Planetoid(".", name)[0], CitationDataModule(name=name, normalize_features=False)
    ours, labelled = data.graphs(data.spec.encoding), data.labels.labelled
    np.testing.assert_array_equal(ours.x.toarray(), theirs.x)
    np.testing.assert_array_equal(data.labels.y[labelled, 0], theirs.y[labelled])
    assert sorted(ours.edge_index.T.tolist()) == sorted(theirs.edge_index.T.tolist())
    for part in ("train", "val", "test"):
        np.testing.assert_array_equal(getattr(data.parts, part), theirs[f"{part}_mask"].nonzero()[:, 0])


def test_a_random_citation_split_is_seeded_and_has_twenty_of_each_class(public_data):
    first, again, other = (CitationDataModule(split="random", split_seed=seed) for seed in (1, 1, 2))
    assert np.bincount(first.labels.y[first.parts.train, 0].astype(int)).tolist() == [20] * 7
    assert len({*first.parts.train, *first.parts.val, *first.parts.test}) == 1640
    assert list(first.parts.test) == list(again.parts.test) != list(other.parts.test)
