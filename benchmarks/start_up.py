"""The commands that should answer at once, beside `import lightning`."""

import subprocess
import sys
from functools import partial

from benchmarks.common import OURS, header, medians, row

if __name__ == "__main__":
    commands = {"import lightning": [sys.executable, "-c", "import lightning"]}
    commands |= {args: [*OURS, *args.split()] for args in ("--help", "fit --help", "recipes", "zoo list")}
    run = partial(subprocess.run, check=True, capture_output=True)
    seconds = medians({name: partial(run, command) for name, command in commands.items()}, 5)
    header("Command", "Seconds", "Share of the import")
    for name, taken in seconds.items():
        row(f"`{name}`", f"{taken:.3f}", f"{taken / seconds['import lightning']:.1%}")
