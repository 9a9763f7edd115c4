"""A picture of how a run went."""

from pathlib import Path

from matplotlib.figure import Figure

from orchardeye.core.writing import staged


def draw_curves(history: list[dict[str, float]], path: Path) -> None:
    figure = Figure(figsize=(9, 3.5), layout="constrained")
    loss, validation = figure.subplots(1, 2)
    steps = [point["step"] for point in history]
    for name in [name for name in history[0] if name != "step"]:
        axes = loss if name == "loss" else validation
        axes.plot(steps, [point[name] for point in history], marker=".", label=name)
    for axes, title in ((loss, "Training"), (validation, "Validation")):
        axes.set(title=title, xlabel="step")
        axes.grid(alpha=0.3)
        axes.legend()
    with staged(path) as draft:
        figure.savefig(draft)
