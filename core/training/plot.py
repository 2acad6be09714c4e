"""The loss as a picture."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

# The running mean spans this share of the run.
SMOOTHING = 0.05


def save_loss_plot(losses: Sequence[float], path: Path) -> None:
    steps = np.arange(1, len(losses) + 1)
    span = max(1, round(SMOOTHING * len(losses)))
    figure = Figure(figsize=(7, 3.5), layout="constrained")
    panel = figure.subplots()
    panel.plot(steps, losses, color="0.8", linewidth=0.8, label="each step")
    means = np.convolve(losses, np.ones(span) / span, "valid")
    panel.plot(steps[span - 1 :], means, label=f"mean of the last {span}")
    panel.set(xlabel="step", ylabel="CMCL loss", ylim=(0, None))
    panel.spines[["top", "right"]].set_visible(False)
    panel.legend(frameon=False)
    figure.savefig(path, dpi=130)
