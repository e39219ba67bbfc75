"""The `predict`, `embed` and `evaluate` commands."""

import argparse
import json
import os
import sys
from collections import deque
from contextlib import nullcontext
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from lightning_gnn.cli.main import command_parser
from lightning_gnn.errors import InputError, require

if TYPE_CHECKING:
    from lightning import Trainer


def execute(command: str, args: list[str]) -> None:
    parser = _parser(command)
    ours, trainer_args = _split_trainer_flags(args)
    options = parser.parse_intermixed_args(ours)
    if (options.input is None) == (options.smiles is None):
        parser.error("give either INPUT or --smiles")
    output = getattr(options, "output", None)
    for read in (options.input, options.edges, options.features, options.model):
        overwrites = output and read and Path(output).resolve() == Path(read).resolve()
        require(not overwrites, f"-o {output} would overwrite the input. Name another file.")

    from lightning_gnn.data.molecules.head_start import head_start

    with nullcontext() if options.edges else head_start(Path(options.input or ""), options.smiles_column):
        _run(command, options, trainer_args, output)


def _run(command: str, options: argparse.Namespace, trainer_args: list[str], output: str | None) -> None:
    from lightning_gnn.data.records import Source
    from lightning_gnn.data.tables.write import write_csv, write_table
    from lightning_gnn.workflows import inference

    import_modules(options.modules)
    trainer = _trainer(trainer_args) if trainer_args else None
    leading = trainer is None or trainer.is_global_zero
    source = Source(options.smiles or options.input, options.edges, options.features, options.smiles_column)
    if command == "evaluate":
        scores = inference.score(options.model, source, trainer)
        if leading:
            print(json.dumps(scores, indent=2, ensure_ascii=False))
        return
    stream = inference.stream_predictions if command == "predict" else inference.stream_embeddings
    chunks = stream(options.model, source, trainer)
    if not leading:
        deque(chunks, maxlen=0)
    elif output in (None, "-"):
        write_csv(chunks, sys.stdout)
    else:
        write_table(chunks, output)


def add_import_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--import",
        dest="modules",
        action="append",
        default=[],
        metavar="MODULE",
        help="import a module first, such as the one that defines your own backbone",
    )


def import_modules(names: list[str]) -> None:
    """Import the user's own modules, from the working folder too."""
    if names and os.curdir not in sys.path:
        sys.path.append(os.curdir)
    for name in names:
        try:
            import_module(name.removesuffix(".py"))
        except ImportError as error:
            raise InputError(f"--import {name}: {error}. Run from its folder, or add that to PYTHONPATH.") from error


def _parser(command: str) -> argparse.ArgumentParser:
    parser = command_parser(command, epilog="Any --trainer.* flag works too, such as --trainer.accelerator gpu.")
    parser.add_argument("model", metavar="MODEL", help="a zoo name, a checkpoint, or the folder of a fit or a cv")
    parser.add_argument("input", metavar="INPUT", nargs="?", help="a file, a folder, or a public data set's name")
    if command != "evaluate":
        parser.add_argument(
            "-o", "--output", metavar="FILE", required=command == "embed", help=".csv, .csv.gz, .tsv, .xlsx or .parquet"
        )
    parser.add_argument("--smiles", nargs="+", metavar="S", help="molecules, in place of INPUT")
    parser.add_argument("--smiles_column", metavar="NAME", help="the column of SMILES, if INPUT has several")
    parser.add_argument("--edges", metavar="FILE", help="the edge list that goes with a node table")
    parser.add_argument("--features", metavar="FILE", help="the sparse features that go with a node table")
    add_import_option(parser)
    return parser


def _split_trainer_flags(args: list[str]) -> tuple[list[str], list[str]]:
    ours: list[str] = []
    theirs: list[str] = []
    for previous, arg in zip(["", *args], args, strict=False):
        is_value = previous.startswith("--trainer.") and "=" not in previous
        (theirs if is_value or arg.startswith("--trainer.") else ours).append(arg)
    return ours, theirs


def _trainer(args: list[str]) -> "Trainer":
    from lightning import Trainer
    from lightning.pytorch.cli import LightningArgumentParser

    from lightning_gnn.runs.trainer import DEFAULTS, make_trainer

    parser = LightningArgumentParser(prog="lightning-gnn", usage=argparse.SUPPRESS)
    parser.add_lightning_class_args(Trainer, "trainer")
    parser.set_defaults({f"trainer.{name}": value for name, value in DEFAULTS.items()})
    return make_trainer(vars(parser.instantiate(parser.parse_args(args)).trainer))
