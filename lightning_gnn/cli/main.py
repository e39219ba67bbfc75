"""The front of the command. It imports no torch until a command needs it."""

import argparse
import gc
import logging
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from lightning_gnn import __version__
from lightning_gnn.errors import InputError
from lightning_gnn.recipes import recipes

# Each command's module under cli/, and its line of help.
COMMANDS = {
    "fit": ("training", "train a model, test its best checkpoint, and write a run folder"),
    "cv": ("training", "cross-validate; the run folder is then an ensemble"),
    "validate": ("training", "score a checkpoint on a recipe's validation split"),
    "test": ("training", "score a checkpoint on a recipe's test split"),
    "predict": ("inference", "predict for each row of an input"),
    "embed": ("inference", "write the learned vector of each row of an input"),
    "evaluate": ("inference", "score a model on labelled input, as JSON"),
    "zoo": ("zoo", "list, show, add, remove or verify pretrained models"),
    "recipes": ("main", "list the recipes"),
}

_EXAMPLES = """examples:
  lightning-gnn predict ggnn-esol --smiles CCO
  lightning-gnn fit --recipe quickstart
  lightning-gnn fit --recipe molecules --data.path my.csv --data.targets '[pIC50]' --run_dir runs/mine
  lightning-gnn predict runs/mine new.csv -o predictions.csv

`lightning-gnn COMMAND --help` lists a command's options."""


def main(args: Sequence[str]) -> int:
    """Run a command and return its exit status."""
    listed = "\n".join(f"  {name:10}{summary}" for name, (_, summary) in COMMANDS.items())
    parser = argparse.ArgumentParser(
        prog="lightning-gnn",
        usage="%(prog)s COMMAND [options]",
        description=f"Graph neural networks on PyTorch Lightning.\n\ncommands:\n{listed}",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=__version__)
    parser.add_argument("command", choices=COMMANDS, metavar="COMMAND", help=argparse.SUPPRESS)
    command = parser.parse_args(args[:1] or ["--help"]).command
    try:
        import_module(f"lightning_gnn.cli.{COMMANDS[command][0]}").execute(command, list(args[1:]))
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + 13
    except (InputError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return 0


def execute(command: str, args: list[str]) -> None:
    command_parser(command).parse_args(args)
    described = recipes()
    width = max(map(len, described))
    print("\n".join(f"{name:{width}}  {description}" for name, description in described.items()))


def command_parser(command: str, **options: Any) -> argparse.ArgumentParser:
    summary = COMMANDS[command][1]
    description = f"{summary[0].upper()}{summary[1:]}."
    return argparse.ArgumentParser(f"lightning-gnn {command}", description=description, allow_abbrev=False, **options)


def run() -> None:
    """The entry point: what belongs to the process, rather than to a command."""
    handler = logging.StreamHandler()
    handler.addFilter(lambda _: _is_first_rank())
    logger = logging.getLogger("lightning_gnn")
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    logger.propagate = False
    for name in ("lightning.pytorch", "lightning.fabric"):
        for module in ("utilities.rank_zero", "utilities.seed", "utilities.distributed", "accelerators.cuda"):
            logging.getLogger(f"{name}.{module}").setLevel(logging.WARNING)
    warnings.filterwarnings("ignore", r".*(LeafSpec|torch\.jit\.script|is smaller than the logging interval)")
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    signal.signal(signal.SIGTERM, _exit_on_sigterm)
    # torch and Lightning make a million lasting objects; sweeping them is a quarter of start-up and most of exit.
    gc.set_threshold(50_000)
    status = main(sys.argv[1:])
    gc.freeze()
    sys.exit(status)


def _exit_on_sigterm(number: int, frame: object) -> None:
    sys.exit(128 + number)  # unwinds, so that no partial file is left


def _is_first_rank() -> bool:
    ranks = sys.modules.get("lightning.fabric.utilities.rank_zero")
    return ranks is None or not hasattr(ranks, "rank_zero_only") or getattr(ranks.rank_zero_only, "rank", 0) == 0
