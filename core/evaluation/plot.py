"""A report as a picture: a panel for each metric, a bar for each method in each group."""

from pathlib import Path

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.figure import Figure

from core.evaluation.report import Report


# Categories are the user's text, in which a dollar sign must not start a formula.
@rc_context({"text.parse_math": False})
def save_plot(report: Report, path: Path) -> None:
    """Write PNG, SVG or PDF, by the suffix of `path`."""
    metrics = list(report.methods[0].scores)
    bars = len(report.groups) * (len(report.methods) + 1)
    figure = Figure(figsize=(min(4 + 0.14 * bars, 40), 2.6 * len(metrics)), layout="constrained")
    panels = figure.subplots(len(metrics), sharex=True)
    centres = np.arange(len(report.groups))
    width = 1 / (len(report.methods) + 1)
    colours = colormaps["tab10" if len(report.methods) <= 10 else "tab20"]
    for panel, metric in zip(panels, metrics, strict=True):
        for index, method in enumerate(report.methods):
            scores = [method.scores[metric][group.name] for group in report.groups]
            places = centres + (index + 1) * width - 0.5
            means = [score.mean for score in scores]
            panel.bar(places, means, width, color=colours(index % colours.N), label=method.name)
            lows, highs = [score.low for score in scores], [score.high for score in scores]
            panel.vlines(places, lows, highs, color="black", linewidth=0.8)
        panel.set(ylabel=f"{metric}@{report.k}", ylim=(0, 100), axisbelow=True)
        panel.grid(axis="y", color="0.9")
        panel.spines[["top", "right"]].set_visible(False)
    panels[-1].set_xticks(
        centres, [f"{group.name}\n({group.questions})" for group in report.groups]
    )
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right upper", frameon=False)
    figure.suptitle(f"{report.encoder}, with 95% bootstrap intervals")
    figure.savefig(path, dpi=130)
