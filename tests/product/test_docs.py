"""The docs' examples run as they are written, and reach no other computer."""

import os
import re
import sys
import textwrap
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from unittest.mock import patch

import pytest
from product.reader import ROOT, follow
from typer.main import get_command

from orchardeye.cli.main import app

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
NOT_RUN = {
    r"pip install|pipx |bin/activate": "installs; .ci/run tries the installation",
    r"sudo |\.deb\b|packages\.microsoft": "changes the system",
    r"open_source\(\"realsense": "needs the camera",
    r"^ray |--cluster|RAY_|ray_bootstrap": "needs a cluster; the survey's tests start their own",
}


def examples_of(page):
    """A Python block is one example, and so is each command of a shell block."""
    for language, block in re.findall(r"(?ms)^ *```(sh|python)\n(.*?)^ *```", page.read_text()):
        block = textwrap.dedent(block)
        lines = re.sub(r"\\\n|(?<=\|)\n", " ", block).splitlines()
        for text in filter(None, lines) if language == "sh" else [block]:
            if not any(re.search(pattern, text) for pattern in NOT_RUN):
                yield language, text


@pytest.fixture(scope="module")
def connections(tmp_path_factory):
    return tmp_path_factory.mktemp("home") / "connections"


@pytest.fixture(scope="module")
def reader(connections):
    """A new process, without the settings that would silence a library's reports by themselves."""
    watch = [str(Path(__file__).with_name("watch")), *filter(None, [os.getenv("PYTHONPATH")])]
    kept = {name: os.environ[name] for name in ("PATH", "OMP_NUM_THREADS")}
    own = {"HOME": connections.parent, "CONNECTIONS_LOG": connections}
    environment = (
        kept | {"PYTHONPATH": os.pathsep.join(watch)} | {k: str(v) for k, v in own.items()}
    )
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        with patch.dict(os.environ, environment, clear=True):
            pretence = process.submit(sys.audit, "socket.connect", None, ("example.invalid", 1))
        assert "closed to this check" in str(pretence.exception())
        connections.unlink()
        yield process


@pytest.mark.parametrize(
    "page", [page for page in PAGES if any(examples_of(page))], ids=lambda page: page.stem
)
def test_the_examples_run_without_the_network(page, reader, connections, tmp_path):
    connections.write_text("")
    reader.submit(follow, list(examples_of(page)), tmp_path).result()
    assert connections.read_text() == ""


def test_every_link_leads_somewhere():
    def anchors(page):
        titles = re.findall(r"(?m)^#+ (.*)", page.read_text())
        return [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]

    broken = []
    for page in [*PAGES, *ROOT.glob("weights/*/README.md")]:
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {name}#{anchor}")
    assert not broken


def commands(command, name=""):
    if not hasattr(command, "commands"):
        yield name.strip(), command
    for own, inner in getattr(command, "commands", {}).items():
        yield from commands(inner, f"{name} {own}")


def test_the_reference_lists_every_command_and_name():
    reference = (ROOT / "docs/reference.md").read_text()
    names = [*dict(commands(get_command(app))), *sys.modules["orchardeye"].__all__]
    assert not [name for name in names if not re.search(rf"`{name}\b", reference)]
