"""The LightningCLI behind `fit`, `cv`, `validate` and `test`."""

import logging
import re
from argparse import ArgumentError
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import yaml
from jsonargparse import set_parsing_settings
from lightning import LightningDataModule, LightningModule, Trainer
from lightning.pytorch.cli import LightningArgumentParser, LightningCLI

import lightning_gnn
from lightning_gnn.cli.training import OPTIONS
from lightning_gnn.data.module import DataModule
from lightning_gnn.data.text import text_lines
from lightning_gnn.errors import InputError, require
from lightning_gnn.files import bundled, existing_file
from lightning_gnn.plain import plain
from lightning_gnn.runs.results import score_text
from lightning_gnn.runs.trainer import DEFAULTS, make_trainer
from lightning_gnn.tasks.base import Task
from lightning_gnn.workflows import training
from lightning_gnn.workflows.cross_validation import run_folds
from lightning_gnn.workflows.job import Job
from lightning_gnn.workflows.tracking import tracked
from lightning_gnn.zoo.load import load_pretrained

log = logging.getLogger(__name__)

_OPTION_TYPES: dict[str, tuple[Any, Any]] = {"folds": (int | None, None), "repeats": (int, 1), "report": (bool, True)}
_NOT_SAVED = ("run_dir", "ckpt_path")  # so that a run's config.yaml starts a new run
_PARSERS_FILLER = re.compile(
    r"Parser key|Does not validate against|Subtypes:|Errors:|Problem with given class_path|Given value|"
    r"Expected a path|Expected a <class 'NoneType'>"
)


def run_command(command: str, configs: list[Path], overrides: list[str], *, typed: str) -> None:
    cli = GraphCLI(command, configs, overrides)
    task, data, config = cli.model, cli.datamodule, cli.config
    require(isinstance(task, Task), f"--model must be one of lightning_gnn's tasks, not {type(task).__name__}.")
    require(isinstance(data, DataModule), "--data must be one of lightning_gnn's data modules.")
    for name, (commands, _, _) in OPTIONS.items():
        misplaced = command not in commands and f"--{name}" in _flags(overrides)
        require(not misplaced, f"--{name} applies to {' and '.join(commands)}, not to {command}.")

    if config.pretrained and not config.ckpt_path and command in ("fit", "cv"):
        _start_from_pretrained(cli, task, configs, overrides)
    job = Job(
        name=configs[0].stem if configs else command,
        config=cli.resolved_config(),
        trainer=cli.trainer_options,
        run_dir=config.run_dir,
        command=typed,
        wandb=config.wandb,
        report=config.report,
    )

    if command in ("validate", "test"):
        require(config.ckpt_path, f"`{command}` needs a trained model: add --ckpt_path, such as a run's best.ckpt.")
        task = training.restore(task, config.ckpt_path)
        metrics = training.score_split(cli.trainer, task, data, "val" if command == "validate" else "test")
        if cli.trainer.is_global_zero:
            print(score_text(metrics, most_rows=len(metrics) + 1))
            with tracked(job, _folder_of(config.ckpt_path), data, command, leading=True) as run:
                if run:
                    run.log_summary(metrics)
        return

    if command == "cv":
        finished = run_folds(task, data, job, folds=config.folds, repeats=config.repeats)
    elif config.ckpt_path:
        finished = training.resume(task, data, job, config.ckpt_path)
    else:
        finished = training.fit(task, data, job)
    if cli.trainer.is_global_zero:
        print(f"\n{score_text(finished.metrics)}\n\nThe run is in {finished.folder}")


def _start_from_pretrained(cli: "GraphCLI", task: Task, configs: list[Path], overrides: list[str]) -> None:
    """The source's backbone is kept. If the user asked for another, rather than a recipe, that is said."""
    name = cli.config.pretrained
    source = load_pretrained(name)
    in_flags = any("backbone" in flag.split(".") for flag in _flags(overrides))
    asked = in_flags or any(path.parent != bundled("configs") for path in configs)
    if asked and isinstance(source, Task) and task.backbone not in (None, source.backbone):
        log.warning(f"{name} has the backbone {source.backbone}, which is used in place of {task.backbone}.")
    log.info(f"Fine-tuning {name}.")
    task.start_from(source)
    cli.backbone = plain(task.backbone)


def _flags(args: list[str]) -> set[str]:
    return {arg.partition("=")[0] for arg in args if arg.startswith("--")}


def _folder_of(checkpoint: str) -> Path:
    return Path(checkpoint) if Path(checkpoint).is_dir() else Path(checkpoint).parent


class GraphCLI(LightningCLI):
    """Parses and instantiates. It reads no checkpoint: Lightning would import the classes that one names."""

    def __init__(self, command: str, configs: list[Path], overrides: list[str]) -> None:
        self._command, self._configs, self._overrides = command, configs, overrides
        self.backbone: dict[str, Any] | None = None
        """A pretrained model's, which takes the place of the config's."""
        for name in lightning_gnn.__all__:  # loaded, our classes can go by their short names
            getattr(lightning_gnn, name)
        set_parsing_settings(docstring_parse_attribute_docstrings=any(".help" in arg for arg in overrides))
        super().__init__(
            LightningModule,
            LightningDataModule,
            subclass_mode_model=True,
            subclass_mode_data=True,
            save_config_callback=None,
            trainer_defaults=DEFAULTS,
            seed_everything_default=0,
            auto_configure_optimizers=False,
            load_from_checkpoint_support=False,
            parser_kwargs={"prog": f"lightning-gnn {command}", "exit_on_error": False},
            run=False,
        )

    def add_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        for name, (_, _, text) in OPTIONS.items():
            kind, default = _OPTION_TYPES.get(name, (str | None, None))
            parser.add_argument(f"--{name}", type=kind, default=default, help=text)

    def parse_arguments(self, parser: LightningArgumentParser, args: Any) -> None:
        if "--trainer.help" in self._overrides:
            parser.parse_args(["--help"])
        configs = self._configs or list(_config_beside_checkpoint(self._overrides))
        try:
            self.config = parser.parse_args([*(f"--config={_load(path)}" for path in configs), *self._overrides])
        except ArgumentError as error:
            raise InputError(_brief(error)) from error

    def instantiate_classes(self) -> None:
        try:
            super().instantiate_classes()
        except (ValueError, ArgumentError) as error:  # jsonargparse wraps what our classes raise
            raise InputError(_brief(error)) from error

    def instantiate_trainer(self, **kwargs: Any) -> Trainer:
        self.trainer_options = vars(self.config_init.trainer)
        return make_trainer(self.trainer_options)

    def resolved_config(self) -> dict[str, Any]:
        config = yaml.safe_load(self.parser.dump(self.config, skip_unset=False))
        if self.backbone:
            config["model"]["init_args"]["backbone"] = self.backbone
        unused = [name for name, (commands, _, _) in OPTIONS.items() if self._command not in commands]
        return {key: value for key, value in config.items() if key not in (*_NOT_SAVED, *unused)}


def _load(path: Path) -> str:
    """A config's text, read like every other file of the user's."""
    text = "".join(text_lines(existing_file(path)))
    try:
        content = yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {error}") from error
    require(isinstance(content, dict), f"{path} holds no settings. --print_config shows what a config looks like.")
    return yaml.safe_dump(content, sort_keys=False)


def _config_beside_checkpoint(overrides: list[str]) -> Iterator[Path]:
    words = [word for arg in overrides for word in arg.split("=", 1)]
    for flag, value in pairwise(words):
        if flag == "--ckpt_path":
            folder = _folder_of(value)
            require((folder / "config.yaml").is_file(), f"{folder} has no config.yaml. Add --recipe or --config.")
            yield folder / "config.yaml"


def _brief(error: BaseException) -> str:
    """Our own message if there is one beneath, else the gist of the parser's."""
    cause: BaseException | None = error
    while cause is not None and not isinstance(cause, InputError):
        cause = cause.__cause__ or cause.__context__
    if cause:
        return str(cause)
    keys = ".".join(dict.fromkeys(re.findall(r'Parser key "([^"]+)"', str(error))))
    lines = (line.strip(" -")[:200] for line in str(error).splitlines())
    causes = [line for line in dict.fromkeys(lines) if line and not _PARSERS_FILLER.match(line)]
    return f"--{keys}: " * bool(keys) + "\n  ".join(causes[:6] or [str(error)])
