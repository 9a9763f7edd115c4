import os
import subprocess
import sys

STEPS = """
from orchardeye.robot.kernel import step
GAIN = {gain}
@step
def scaled(x):
    return x {operator} GAIN
"""
KERNELS = """
import sys
from orchardeye.robot.kernel import kernel
from steps import scaled
@kernel
def run(x):
    return scaled(x)
print(run(5), len(run.stats.cache_hits), "scipy.linalg" in sys.modules)
"""


def run(folder, gain, operator, **environment):
    (folder / "kernels.py").write_text(KERNELS)
    (folder / "steps.py").write_text(STEPS.format(gain=gain, operator=operator))
    command = [sys.executable, "-B", folder / "kernels.py"]
    return subprocess.check_output(command, text=True, env=os.environ | environment).split()


def test_the_cache_is_light_to_load_and_follows_a_step_in_another_file(tmp_path):
    assert run(tmp_path, 2, "*")[:2] == ["10", "0"]
    assert run(tmp_path, 2, "*") == ["10", "1", "False"]
    assert run(tmp_path, 3, "*")[:2] == ["15", "0"]
    assert run(tmp_path, 3, "+")[:2] == ["8", "0"]


def test_kernels_run_where_no_cache_can_be_written(tmp_path):
    (no_folder := tmp_path / "__pycache__").touch()
    homes = {"HOME": str(no_folder), "XDG_CACHE_HOME": str(no_folder), "NUMBA_CACHE_DIR": ""}
    assert run(tmp_path, 2, "*", **homes)[:2] == ["10", "0"]
