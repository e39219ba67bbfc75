"""The front of `fit`, `cv`, `validate` and `test`: quick help, and recipes turned into configs."""

import shlex
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from pathlib import Path

from lightning_gnn.cli.inference import add_import_option, import_modules
from lightning_gnn.cli.main import command_parser
from lightning_gnn.recipes import recipe_path

# Options beside LightningCLI's own: the commands that use each, its placeholder and its help.
OPTIONS = {
    "run_dir": (("fit", "cv"), "DIR", "the run's folder (default: a new one under runs/)"),
    "ckpt_path": (("fit", "validate", "test"), "FILE", "the checkpoint to score, or the last.ckpt to resume from"),
    "pretrained": (("fit", "cv"), "MODEL", "fine-tune this model; null trains from scratch"),
    "wandb": (("fit", "cv", "validate", "test"), "PROJECT", "track the run in this wandb project"),
    "report": (("fit", "cv"), "BOOL", "false writes no report.html"),
    "folds": (("cv",), "K", "number of folds (default: the data's own folds, or 5)"),
    "repeats": (("cv",), "R", "how many times to repeat all the folds (default: 1)"),
}

_OVERRIDES = """Any setting of the recipe can be overridden, as in LightningCLI:
  --seed_everything 1   --trainer.max_epochs 50   --trainer.devices 2
  --model.lr 0.01   --model.backbone GCN   --model.backbone.hidden_channels 128
  --data.path my.csv   --data.targets '[pIC50]'   --data.batch_size 64
--print_config shows them all. --model.help CLASS and --data.help CLASS explain a
class's settings, and --trainer.help the Trainer's."""


def execute(command: str, args: list[str]) -> None:
    if {"-h", "--help"} & set(args):
        _help_parser(command).parse_args(["--help"])
    parser = command_parser(command, add_help=False)
    parser.add_argument("--recipe")
    parser.add_argument("-c", "--config", action="append", default=[])
    add_import_option(parser)
    options, overrides = parser.parse_known_args(args)
    configs = [*([recipe_path(options.recipe)] if options.recipe else []), *map(Path, options.config)]
    if not args:
        _help_parser(command).error("give --recipe NAME or --config FILE; `lightning-gnn recipes` lists the names")

    from lightning_gnn.cli.lightning_cli import run_command

    import_modules(options.modules)
    run_command(command, configs, overrides, typed=shlex.join(["lightning-gnn", command, *args]))


def _help_parser(command: str) -> ArgumentParser:
    """LightningCLI's own help has to import torch first."""
    parser = command_parser(command, epilog=_OVERRIDES, formatter_class=RawDescriptionHelpFormatter)
    parser.add_argument("--recipe", metavar="NAME", help="a recipe; `lightning-gnn recipes` lists them")
    parser.add_argument("-c", "--config", metavar="FILE", help="a YAML config; several are read in turn")
    for name, (commands, placeholder, text) in OPTIONS.items():
        if command in commands:
            parser.add_argument(f"--{name}", metavar=placeholder, help=text)
    add_import_option(parser)
    parser.add_argument("--print_config", action="store_true", help="print the resolved config and exit")
    return parser
