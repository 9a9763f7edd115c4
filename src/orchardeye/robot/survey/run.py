"""A whole survey: every recording that is not done yet, and then the results of all."""

import hashlib
import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

from orchardeye.core.errors import OrchardeyeError
from orchardeye.core.model_folder import shipped_models
from orchardeye.core.progress import Progress, silent
from orchardeye.core.reading import read_json, validated
from orchardeye.core.writing import write_text
from orchardeye.robot.survey.cluster import survey_on_cluster
from orchardeye.robot.survey.files import FILES, write_files
from orchardeye.robot.survey.recording import Recording, Settings, attempt
from orchardeye.robot.survey.result import Survey

FINISHED = ".recordings"
"""The folder that holds each finished recording, and that marks `out` as a survey's."""

log = logging.getLogger(__name__)


def run_survey(
    sources: Sequence[str],
    settings: Settings,
    out: Path,
    cluster: str | None = None,
    progress: Progress = silent,
) -> Survey:
    """Writes the results into `out`, where a second run finds what the first one finished."""
    sources = list(dict.fromkeys(map(_absolute, sources)))
    _require_own(out, sources)
    settings.picker(threads=1)  # What would fail every recording should fail now, once.
    settings = replace(
        settings,
        weights=settings.weights and _absolute(settings.weights),
        detections=settings.detections and settings.detections.resolve(),
    )
    saved = {
        source: out / FINISHED / f"{_fingerprint(source, settings)}.json" for source in sources
    }
    done = {source: found for source in sources if (found := _read(saved[source]))}
    if done:
        log.info("Resuming: %d of %d recordings are done already", len(done), len(sources))
    failed = {}
    for source, result in _results(
        [s for s in sources if s not in done], settings, cluster, progress
    ):
        if isinstance(result, str):
            failed[source] = result
        else:
            done[source] = result
            write_text(saved[source], result.model_dump_json())
        progress("Recordings", len(done) + len(failed), len(sources))
    if not done:
        raise OrchardeyeError("; ".join(failed.values()))
    for each in done.values():
        if each.coordinate_frame == "camera" and each.frames > 1:
            log.warning("%s: without times or poses, each still's fruit count anew", each.source)
    survey = Survey.of([done[source] for source in sources if source in done], failed)
    write_files(survey, out)
    return survey


def _results(
    sources: list[str], settings: Settings, cluster: str | None, progress: Progress
) -> Iterator[tuple[str, Recording | str]]:
    if cluster and sources:
        return survey_on_cluster(sources, settings, cluster)
    return ((source, attempt(source, settings, None, progress)) for source in sources)


def _absolute(name: str) -> str:
    """Paths must hold on other nodes and in later runs; names such as `sim` stay."""
    return str(Path(name).resolve()) if name and Path(name).exists() else name


def _require_own(out: Path, sources: list[str]) -> None:
    if out.exists() and not out.is_dir():
        raise OrchardeyeError(f"{out}: is a file; name a folder")
    if inside := next((source for source in sources if out.resolve().is_relative_to(source)), None):
        raise OrchardeyeError(f"{out}: lies in the recording {inside}; choose another folder")
    taken = [name for name in FILES if (out / name).exists()]
    if taken and not (out / FINISHED).is_dir():
        raise OrchardeyeError(f"{out / taken[0]}: exists and is not from a survey")


def _fingerprint(source: str, settings: Settings) -> str:
    """Changes with anything that the recording's result depends on."""
    digest = hashlib.sha256(repr((version("orchardeye"), source, settings)).encode())
    models = [Path(settings.weights)] if settings.weights else []
    for root in filter(
        None, (Path(source), settings.detections, *models, *shipped_models().values())
    ):
        for path in sorted([root, *root.rglob("*", recurse_symlinks=True)]):
            if path.is_file():
                digest.update(repr((path, path.stat().st_size, path.stat().st_mtime_ns)).encode())
    return digest.hexdigest()[:24]


def _read(path: Path) -> Recording | None:
    try:
        return validated(Recording, read_json(path), path)
    except OrchardeyeError:
        return None
