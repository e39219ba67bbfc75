"""Cross-validated accuracy of the PATCHY-SAN recipes, with untuned GCN and GGNN on the same folds."""

import argparse
import json

from benchmarks.common import header, metrics_of, quiet, row

SETS = ["mutag", "ptc", "nci1", "proteins", "dd", "imdb"]


def with_backbone(name: str, **settings: int) -> list[str]:
    """Flags that keep a recipe's data and folds, and change its model."""
    backbone = json.dumps({"class_path": name, "init_args": {"hidden_channels": 32, **settings}})
    training = ["--model.optimizer=adam", "--model.lr=0.005", "--model.weight_decay=0", "--trainer.max_epochs=30"]
    return [f"--model.backbone={backbone}", "--model.readout=sum", "--model.head_channels=64", *training]


MODELS = {"PATCHY-SAN": [], "GCN": with_backbone("GCN", layers=3), "GGNN": with_backbone("GGNN", steps=3)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=SETS)
    sets = parser.parse_args().sets
    quiet()
    header("Set", *MODELS)
    for name in sets:
        runs = (metrics_of("cv", "--recipe", f"patchysan-{name}", *flags) for flags in MODELS.values())
        row(name, *(f"{100 * run['test/accuracy']:.1f} ± {100 * run['test/accuracy_std']:.1f}" for run in runs))
