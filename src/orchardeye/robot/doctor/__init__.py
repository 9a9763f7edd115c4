"""Checks of the install, the cameras and the model, each with its remedy."""

from collections.abc import Iterator
from pathlib import Path

from orchardeye.robot.doctor.finding import Finding
from orchardeye.robot.doctor.install import check_install
from orchardeye.robot.doctor.usb import attached_cameras, check_usb


def examine(source: str | None = None, weights: str | Path | None = None) -> Iterator[Finding]:
    """Check `source`, or else every camera that is plugged in."""
    install = list(check_install())
    yield from install
    cameras = attached_cameras()
    yield from check_usb(cameras)
    if any(finding.status == "fail" for finding in install):
        return
    # These need the libraries that have only now been found to work.
    from orchardeye.robot.doctor.trials import check_model, check_sdks, check_source

    sources = [source] if source else sorted({camera.kind for camera in cameras})
    yield from check_sdks({source.partition(":")[0] for source in sources})
    yield from map(check_source, sources)
    yield check_model(weights)
