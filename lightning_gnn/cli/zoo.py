"""The `zoo` command. Listing, showing and removing import no torch."""

import argparse
import json
import sys
import tempfile
from pathlib import Path
from typing import Any

from lightning_gnn.cli.inference import add_import_option, import_modules
from lightning_gnn.cli.main import command_parser
from lightning_gnn.errors import InputError, require
from lightning_gnn.recipes import recipe_path
from lightning_gnn.zoo.cards import Card, find_card, headline, list_pretrained, own_zoo


def execute(command: str, args: list[str]) -> None:
    options = _parser().parse_args(args or ["--help"])
    import_modules(getattr(options, "modules", []))
    options.action(options)


def _list(options: argparse.Namespace) -> None:
    cards = list_pretrained(options.pattern, backbone=options.backbone, task=options.task)
    if options.json:
        print(json.dumps(cards, indent=2, ensure_ascii=False))
        return
    if not cards:
        print("No model matches.", file=sys.stderr)
    rows = [(card["name"], card["zoo"], headline(card), " ".join(card["description"].split())) for card in cards]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def _show(options: argparse.Namespace) -> None:
    import yaml

    card: Card = find_card(options.name.casefold())[1]
    if options.json:
        print(json.dumps(card, indent=2, ensure_ascii=False))
    else:
        print(yaml.safe_dump(card, sort_keys=False, allow_unicode=True, default_flow_style=None, width=110), end="")


def _add(options: argparse.Namespace) -> None:
    from lightning_gnn.zoo.store import require_name

    require_name(options.name)
    from lightning_gnn.workflows.publishing import add_to_zoo

    add_to_zoo(options.model, options.name, options.zoo, overwrite=options.overwrite, **_facts(options))
    print(f"Added {options.name} to {options.zoo}")


def _rebuild(options: argparse.Namespace) -> None:
    from lightning_gnn.cli.lightning_cli import run_command
    from lightning_gnn.workflows.publishing import add_to_zoo, bundled_facts

    for name, recipe in [(name, recipe_path(name)) for name in options.names]:
        with tempfile.TemporaryDirectory() as run:
            run_command("fit", [recipe], ["--run_dir", run, "--report", "false"], typed="")
            facts = bundled_facts(name) | _facts(options)
            add_to_zoo(run, name, options.zoo, overwrite=True, recipe=name, **facts)
        print(f"Rebuilt {name} in {options.zoo}")


def _facts(options: argparse.Namespace) -> dict[str, Any]:
    return {name: value for name in ("description", "units", "credit", "licence") if (value := getattr(options, name))}


def _remove(options: argparse.Namespace) -> None:
    from lightning_gnn.zoo.store import remove

    remove(options.zoo, options.name)
    print(f"Removed {options.name} from {options.zoo}")


def _verify(options: argparse.Namespace) -> None:
    from lightning_gnn.workflows.verification import verify

    names, failed = options.names or [card["name"] for card in list_pretrained()], 0
    for name in names:
        try:
            print(f"{name}: ok ({', '.join(verify(name))})", flush=True)
        except InputError as error:
            print(f"{name}: FAILED. {error}", flush=True)
            failed += 1
    require(not failed, f"{failed} of {len(names)} models failed.")


def _parser() -> argparse.ArgumentParser:
    parser = command_parser("zoo", epilog="Set LIGHTNING_GNN_ZOO to a folder or URL to use a team's zoo too.")
    actions = parser.add_subparsers(required=True, metavar="ACTION")
    listing = actions.add_parser("list", help="list the models")
    show = actions.add_parser("show", help="print a model's card")
    add = actions.add_parser("add", help="store a model of your own under a name")
    remove = actions.add_parser("remove", help="remove a model that was added")
    verify = actions.add_parser("verify", help="check hashes, example outputs and, if the data is at hand, scores")
    rebuild = actions.add_parser("rebuild", help="train bundled models again by their recipes")
    functions = {listing: _list, show: _show, add: _add, remove: _remove, verify: _verify, rebuild: _rebuild}
    for action, function in functions.items():
        action.set_defaults(action=function)

    listing.add_argument("pattern", nargs="?", default="*", metavar="PATTERN", help="such as 'ggnn-*', or babi")
    listing.add_argument("--backbone", help="such as gcn")
    listing.add_argument("--task", help="such as regression, node or graph-classification")
    add.add_argument("model", metavar="MODEL", help="a checkpoint, or the folder of a fit or a cv")
    add.add_argument("--name", required=True)
    rebuild.add_argument("names", nargs="+", metavar="NAME")
    rebuild.add_argument("--zoo", type=Path, required=True, metavar="DIR", help="where they go")
    for action in (add, rebuild):
        action.add_argument("--description", metavar="TEXT")
        action.add_argument("--units", nargs="+", metavar="UNIT", help="one for each target, or one for all")
        action.add_argument("--credit", metavar="TEXT", help="who made the training data")
        action.add_argument("--licence", metavar="TEXT", help="the training data's licence")
    add.add_argument("--overwrite", action="store_true", help="replace a model of that name")
    verify.add_argument("names", nargs="*", metavar="NAME", help="by default all")
    for action in (show, remove):
        action.add_argument("name", metavar="NAME")
    for action in (listing, show):
        action.add_argument("--json", action="store_true", help="print JSON")
    for action in (add, remove):
        action.add_argument("--zoo", type=Path, default=own_zoo(), metavar="DIR", help="by default your own")
    for action in (add, verify):
        add_import_option(action)
    return parser
