"""Commands run within a process that is kept, which spares each its imports."""

import io
import resource
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from unittest.mock import patch


def exit_status(words):
    from orchardeye.cli.main import main

    with patch.object(sys, "argv", words):
        try:
            main()
        except SystemExit as end:
            return end.code or 0


def outcome(line, folder):
    """The exit status, and all that was printed."""
    with chdir(folder), redirect_stdout(io.StringIO()) as said, redirect_stderr(said):
        return exit_status(["orchardeye", *line.split()]), said.getvalue()


def cap(memory_bytes, cpu_s):
    resource.setrlimit(resource.RLIMIT_DATA, (memory_bytes, memory_bytes))
    resource.setrlimit(resource.RLIMIT_CPU, (cpu_s, cpu_s))
