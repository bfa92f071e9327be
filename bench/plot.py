"""Draws docs/accuracy.svg from the first table of docs/figures.md."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

DOCS = Path(__file__).parents[1] / "docs"
COLOURS = {
    "Ormia": "#0072b2",
    "Tang et al.": "#cc79a7",
    "Mean intensity": "#e69f00",
    "PowerMap": "#009e73",
    "SLDoA": "#999999",
}


def main() -> None:
    table = next(part for part in (DOCS / "figures.md").read_text().split("\n\n") if part.startswith("| Set"))
    header, _, *rows = ([cell.strip(" *`") for cell in line.split("|")[1:-1]] for line in table.splitlines())
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "ormia"})
    figure, axes = plt.subplots(figsize=(9, 3.4), layout="constrained")
    places = np.arange(len(rows))
    for index, (name, colour) in enumerate(COLOURS.items()):
        errors = [float(row[header.index(name)] or "nan") for row in rows]
        axes.bar(places + 0.17 * (index - 2), errors, 0.15, label=name, color=colour)
    axes.set_xticks(places, [row[0] for row in rows])
    axes.set_ylabel("Mean error (°)")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(ncols=len(COLOURS), frameon=False, loc="upper left")
    figure.savefig(DOCS / "accuracy.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
