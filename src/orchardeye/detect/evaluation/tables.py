"""A comparison as tables of text, for the terminal and the report alike."""

from collections.abc import Iterator
from typing import Any

from orchardeye.annotations.summary import Table
from orchardeye.detect.evaluation.comparison import Comparison, Entrant
from orchardeye.detect.evaluation.scoring import Evaluation

_LABELS = {"ap": "AP", "ap50": "AP50", "mask_ap": "Mask AP", "f1": "F1"}


def tables(comparison: Comparison) -> Iterator[Table]:
    entrants = comparison.entrants
    columns = [_overall(entrant) for entrant in entrants]
    labels = [label for label in columns[0] if any(column[label] for column in columns)]
    rows = [[label, *(column[label] or "-" for column in columns)] for label in labels]
    yield Table([["", *(entrant.name for entrant in entrants)], *rows])
    if leads := list(_leads(entrants[1:])):
        header = ["", "Difference", "95% interval", "Verdict"]
        yield Table([header, *leads], f"Against {entrants[0].name}")
    for entrant in entrants:
        of = f": {entrant.name}" if len(entrants) > 1 else ""
        evaluation = entrant.evaluation
        yield _breakdown(evaluation, "sizes", f"By size{of}")
        if len(evaluation.names) > 1:
            yield _breakdown(evaluation, "classes", f"By class{of}")


def _text(value: float | None, form: str = ".3f") -> str:
    return "" if value is None else format(value, "d" if isinstance(value, int) else form)


def _overall(entrant: Entrant) -> dict[str, str]:
    scored, spread = entrant.evaluation, entrant.spread.own if entrant.spread else {}
    capped, masks, errors = scored.capped, scored.masks, scored.count_error
    if capped and (capped.ap, capped.ap50) == (scored.ap, scored.ap50):
        capped = None
    capped_masks = masks.capped if masks and capped else None

    def with_interval(key: str, value: float | None) -> str:
        interval = f" ({spread[key].low:.3f} to {spread[key].high:.3f})" if key in spread else ""
        return _text(value) + interval

    return {
        "AP": with_interval("ap", scored.ap),
        "AP50": with_interval("ap50", scored.ap50),
        "AP75": _text(scored.ap75),
        "AP, --max-dets 100": _text(capped.ap if capped else None),
        "AP50, --max-dets 100": _text(capped.ap50 if capped else None),
        "Mask AP": with_interval("mask_ap", masks.ap if masks else None),
        "Mask AP50": _text(masks.ap50 if masks else None),
        "Mask AP, --max-dets 100": _text(capped_masks.ap if capped_masks else None),
        "Mean outline IoU": _text(masks.mean_iou if masks else None),
        "Best-F1 score threshold": _text(scored.threshold),
        "Precision": _text(scored.precision),
        "Recall": _text(scored.recall),
        "F1": _text(scored.f1),
        "Count error per image": _text(errors["mae"], ".2f"),
        "Count bias per image": _text(errors["bias"], "+.2f"),
        "Time per image, ms": _text(entrant.ms_per_image, ".1f"),
    }


def _leads(entrants: list[Entrant]) -> Iterator[list[str]]:
    for entrant in entrants:
        for key, lead in entrant.spread.lead.items() if entrant.spread else ():
            verdict = (
                "better" if lead.low > 0 else "worse" if lead.high < 0 else "no clear difference"
            )
            interval = f"{lead.low:+.3f} to {lead.high:+.3f}"
            yield [f"{entrant.name}, {_LABELS[key]}", f"{lead.value:+.3f}", interval, verdict]


def _breakdown(evaluation: Evaluation, by: str, title: str) -> Table:
    groups: dict[str, dict[str, Any]] = getattr(evaluation, by)
    if evaluation.masks:
        masks = getattr(evaluation.masks, by)
        groups = {name: row | {"mask_ap": masks[name]["ap"]} for name, row in groups.items()}
    header = ["", *(_LABELS.get(key, key.capitalize()) for key in next(iter(groups.values())))]
    rows = [
        [name, *(_text(value) or "-" for value in row.values())] for name, row in groups.items()
    ]
    return Table([header, *rows], title)
