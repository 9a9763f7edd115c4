"""Timing whole commands, start-up included."""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

PROGRAMS = Path(sys.executable).parent


class Timing(NamedTuple):
    seconds: float
    peak_mb: float
    output: str


def timed(*command: object) -> Timing:
    with TemporaryFile("w+") as output, TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        output.seek(0)
        errors.seek(0)
        if status:
            raise SystemExit(f"{command} failed:\n{errors.read()[-2000:]}")
        return Timing(seconds, usage.ru_maxrss / 1024, output.read())
