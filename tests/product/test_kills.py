"""A command that is killed in the middle of writing leaves every earlier file as it was."""

import signal
import subprocess
import sys

import pytest
from annotations.builders import snapshot
from product.reader import bring

# Runs the command once. In its second run, the system ends it at a file's hundredth byte.
TWICE = """
import resource, shutil, signal, sys
from orchardeye.cli.main import app

app(sys.argv[1].split(), standalone_mode=False)
shutil.copytree(".", "../before")
sys.dont_write_bytecode = True
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
app(sys.argv[2].split(), standalone_mode=False)
"""


@pytest.mark.parametrize(
    ("command", "changed"),
    [
        ("detect photos --out found.json", ""),
        ("pick row1 --out scenes.jsonl", ""),
        ("eval truth.json --predictions truth.json --report report", ""),
        ("survey row1 --out block", ""),
        ("convert orchard copy --to coco", "convert orchard another --to coco"),
    ],
)
def test_earlier_files_stay_whole_and_no_half_one_shows(command, changed, tmp_path, monkeypatch):
    (folder := tmp_path / "work").mkdir()
    monkeypatch.chdir(folder)
    bring(command)
    arguments = [sys.executable, "-c", TWICE, command, changed or command]
    killed = subprocess.run(arguments, capture_output=True, text=True)
    assert killed.returncode == -signal.SIGXFSZ, killed.stderr
    left = snapshot(folder)
    drafts = [path for path in left if ".partial" in str(path)]
    assert drafts, "it was not killed while writing a result"
    assert {path: left[path] for path in left.keys() - drafts} == snapshot(tmp_path / "before")
