import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

from annotations.builders import coco, files


def test_the_version(cli):
    assert cli("--version").stdout == f"orchardeye {version('orchardeye')}\n"


def test_a_full_disk_behind_standard_output_gives_no_traceback(tmp_path):
    files(tmp_path, {"a.jpg": ..., "c.json": coco({})})
    command = [Path(sys.executable).with_name("orchardeye"), "check", tmp_path, "--json"]
    with Path("/dev/full").open("w") as full:
        result = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert result.returncode and "No space left" in result.stderr
    assert "Traceback" not in result.stderr
