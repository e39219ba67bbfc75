"""Training that is stopped, killed or out of disk, and resumed."""

import errno
import signal
import subprocess
import time
from pathlib import Path

import pytest
import torch
from lightning import Callback

from lightning_gnn import load_pretrained
from lightning_gnn.runs import keeper
from tests.helpers import command, communities, fit_molecules, metrics, run, weights


class Interrupt(Callback):
    armed = False

    def on_train_batch_start(self, trainer, *_):
        if Interrupt.armed and trainer.current_epoch == 3:
            raise KeyboardInterrupt


@pytest.mark.parametrize("steps", [-1, 11])
@pytest.mark.parametrize("recipe", ["molecules", "nodes", "nodes-sampled", "ggnn-babi19"])
def test_resuming_gives_the_weights_of_an_unbroken_run(recipe, steps, molecule_file, monkeypatch):
    monkeypatch.setattr(keeper, "SECONDS_BETWEEN_SAVES", 0)
    nodes, edges = communities()
    data = {
        "molecules": ["--data.path", molecule_file, "--data.targets", "[size]"],
        "ggnn-babi19": ["--data.train_stories", 20, "--data.test_stories", 5],
    }.get(recipe, ["--data.nodes", nodes, "--data.edges", edges, "--data.targets", "[group]"])
    fit = ["fit", "--recipe", recipe, *data, "--trainer.max_epochs", 6, "--report", "false"]
    fit += [f"--trainer.max_steps={steps}", "--trainer.callbacks", f"{__name__}.Interrupt"]
    run(*fit, "--run_dir", "whole")
    with monkeypatch.context() as patch:
        patch.setattr(Interrupt, "armed", True)
        run(*fit, "--run_dir", "broken", status=130)
    run("fit", "--ckpt_path", "broken/last.ckpt")
    for name in ("last.ckpt", "best.ckpt"):
        torch.testing.assert_close(weights(f"broken/{name}"), weights(f"whole/{name}"), rtol=0, atol=0)
    assert Path("broken/metrics.csv").read_text() == Path("whole/metrics.csv").read_text()


@pytest.mark.parametrize("sent", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL], ids=lambda sent: sent.name)
def test_a_signal_leaves_a_checkpoint_to_resume_and_a_status_that_says_so(sent, molecule_file):
    data = ["--data.path", molecule_file, "--data.targets", "[size]", "--report", "false"]
    args = command("fit", "--recipe", "molecules", *data, "--trainer.max_epochs", 100_000, "--run_dir", "run")
    with subprocess.Popen(args, stderr=subprocess.PIPE, text=True, preexec_fn=_default_interrupt) as process:
        while not Path("run/best.ckpt").exists() and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(sent)
        errors = process.communicate(timeout=120)[1]
    assert process.returncode == (-9 if sent == signal.SIGKILL else 128 + sent) and "Traceback" not in errors
    epoch = torch.load("run/last.ckpt", weights_only=True)["epoch"]
    run("fit", "--ckpt_path", "run/last.ckpt", "--trainer.max_epochs", epoch + 3)
    assert metrics("run")["test/rmse"] > 0


def _default_interrupt():
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a background shell has it ignored


def test_a_full_disk_leaves_the_last_good_checkpoint(molecule_file, monkeypatch):
    write, written = Path.write_bytes, []

    def fill_up(path, content):
        written.append(path)
        write(path, content if len(written) < 5 else content[:100])
        if len(written) >= 5:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(keeper, "SECONDS_BETWEEN_SAVES", 0)
    monkeypatch.setattr(Path, "write_bytes", fill_up)
    assert "No space left" in fit_molecules(molecule_file, epochs=9, status=2).err
    assert {path.parent for path in written} == {Path("run").resolve()}
    assert not list(Path("run").glob(".*"))
    assert load_pretrained("run/last.ckpt").spec == load_pretrained("run/best.ckpt").spec
