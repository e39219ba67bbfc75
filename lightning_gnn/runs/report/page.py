"""Gathering a run's plots, and setting them in a page."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import jinja2
import numpy as np
import pandas as pd
import torch

from lightning_gnn import __version__
from lightning_gnn.data.targets import Labels
from lightning_gnn.runs.report import plots
from lightning_gnn.runs.report.plots import Plot
from lightning_gnn.runs.report.predictions import illustrated, prediction_rows
from lightning_gnn.runs.results import Finished, score_rows
from lightning_gnn.tasks.running import embedding, run_model

_WORST = 12
_MOST_SKIPPED = 100


@dataclass(frozen=True)
class Report:
    run: Finished

    @cached_property
    def rows(self) -> pd.DataFrame:
        return prediction_rows(self.run.held_out)

    @cached_property
    def sections(self) -> dict[str, list[Plot]]:
        curves = [curve for curve in self.run.curves if len(curve)]
        sections = {"Learning curves": list(plots.curve_plots(curves)) if curves else []}
        if self.run.held_out:
            sections |= {"Held-out predictions": self._prediction_plots(), "Embeddings": [self._map()]}
        return sections

    def sampled_rows(self, most: int) -> pd.DataFrame:
        return illustrated(self.rows.iloc[plots.sample(len(self.rows), most)], self.run.held_out)

    def html(self, commands: Sequence[str]) -> str:
        run, data = self.run, self.run.data
        environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
        environment.filters["png"] = lambda png: f"data:image/png;base64,{base64.b64encode(png).decode()}"
        worst = illustrated(self.rows.nlargest(_WORST, "miss"), run.held_out).to_dict("records") if run.held_out else []
        return environment.from_string(Path(__file__).with_name("page.html").read_text("utf-8")).render(
            title=run.folder.resolve().name,
            model=f"{type(run.tasks[0]).__name__} with {run.tasks[0].backbone}",
            folds=len(run.tasks),
            stage=run.held_out[0].stage if run.held_out else None,
            summary=data.summary(),
            skipped=data.records.skipped,
            most_skipped=_MOST_SKIPPED,
            caveats=list(dict.fromkeys(caveat for part in run.held_out for caveat in part.caveats())),
            scores=score_rows(run.metrics),
            sections=self.sections,
            most_points=plots.MOST_POINTS,
            unplotted=max(0, len(data.found_targets) - plots.MOST_TARGETS),
            worst=worst,
            commands=commands,
            version=__version__,
        )

    def _prediction_plots(self) -> list[Plot]:
        parts = self.run.held_out
        task = parts[0].task
        if task.level == "question":
            return [plots.confusion_plot("answer", self.rows["true"].to_numpy(), self.rows["predicted"].to_numpy())]
        estimates, labels = torch.cat([part.estimates for part in parts]), Labels.join([part.labels for part in parts])
        return list(plots.target_plots(task.spec.targets, estimates, labels))

    def _map(self) -> Plot:
        """Of the first fold alone, since folds share no space."""
        part = self.run.held_out[0]
        task, shown = part.task, plots.sample(len(part.items))
        vectors = run_model(task, part.data.graphs(task.spec.encoding), part.items[shown], embedding)
        return plots.map_plot(np.nan_to_num(vectors.numpy()), part.labels.y[shown, 0], task.spec.targets[0])
