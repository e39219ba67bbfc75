"""Accuracy of the citation recipes on the public split, over ten seeds."""

import argparse

from benchmarks.common import header, metrics_of, percent, quiet, row

RECIPES = [f"gcn-{name}{variant}" for variant in ("", "-tuned") for name in ("cora", "citeseer", "pubmed")]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipes", nargs="*", default=RECIPES)
    quiet()
    header("Recipe", "Validation", "Test")
    for recipe in parser.parse_args().recipes:
        runs = [metrics_of("fit", "--recipe", recipe, "--seed_everything", seed) for seed in range(10)]
        row(recipe, *(percent(run[f"{stage}/accuracy"] for run in runs) for stage in ("val", "test")))
