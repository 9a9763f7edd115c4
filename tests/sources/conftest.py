import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from sources.recordings import flat, jpeg, raw_calibration, write_mkv
from sources.standin import pyk4a


@pytest.fixture
def kinect(monkeypatch):
    """A stand-in Kinect, plugged in."""
    unit = pyk4a.Unit(raw_calibration(), [(jpeg((1280, 720)), flat((320, 288), 1000))])
    monkeypatch.setitem(sys.modules, "pyk4a", pyk4a)
    monkeypatch.setattr(pyk4a, "UNITS", [unit])
    return unit


@pytest.fixture
def start_with_kinect(tmp_path):
    """Start the installed command with a stand-in Kinect that replays a recording."""
    environment = os.environ | {
        "PYTHONPATH": str(Path(pyk4a.__file__).parent),
        "STANDIN_RECORDING": str(write_mkv(tmp_path / "replayed.mkv", ["cd"] * 3)),
    }
    started = []

    def start(*arguments):
        command = [Path(sys.executable).with_name("orchardeye"), *arguments]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        # A suite that runs as a background job would pass on its deafness to Ctrl-C.
        before = signal.signal(signal.SIGINT, signal.default_int_handler)
        started.append(subprocess.Popen(command, env=environment, text=True, **pipes))
        signal.signal(signal.SIGINT, before)
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()
