"""The CPU time of whole commands, start-up included, which other work disturbs least."""

import os
import subprocess
import sys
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
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = usage.ru_utime + usage.ru_stime
        output.seek(0)
        errors.seek(0)
        if status:
            raise SystemExit(f"{command} failed:\n{errors.read()[-2000:]}")
        return Timing(seconds, usage.ru_maxrss / 1024, output.read())
