"""Featurising the start of a file while torch is imported, which keeps only one core busy."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import islice
from pathlib import Path

from lightning_gnn.data.tables.read import stream_table
from lightning_gnn.data.text import format_suffix
from lightning_gnn.errors import InputError
from lightning_gnn.progress import silently

ROWS_PER_CHUNK = 10_000

_CHUNKS_AHEAD = 2  # about what a core does during the import
_QUICK_TO_READ = (".csv", ".tsv", ".smi", ".parquet")


@contextmanager
def head_start(path: Path, smiles_column: str | None) -> Iterator[None]:
    """It is only a guess that the file holds molecules. All notes and errors are left to the real reading."""
    with ExitStack() as stack:
        if path.is_file() and format_suffix(path) in _QUICK_TO_READ:
            from lightning_gnn.data.molecules.columns import find_smiles_column, is_molecule_row
            from lightning_gnn.data.molecules.parallel import featurizing_ahead

            with silently(), suppress(InputError):
                for table in islice(stream_table(path, is_molecule_row, rows=ROWS_PER_CHUNK), _CHUNKS_AHEAD):
                    smiles = table.text(find_smiles_column(table, smiles_column, flag=""))
                    stack.enter_context(featurizing_ahead(smiles.tolist()))
        yield
