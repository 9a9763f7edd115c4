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


def test_the_cache_is_light_to_load_and_follows_a_step_in_another_file(tmp_path):
    def run(gain, operator):
        (tmp_path / "steps.py").write_text(STEPS.format(gain=gain, operator=operator))
        command = [sys.executable, "-B", tmp_path / "kernels.py"]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()

    (tmp_path / "kernels.py").write_text(KERNELS)
    assert run(2, "*")[:2] == ["10", "0"]
    assert run(2, "*") == ["10", "1", "False"]
    assert run(3, "*")[:2] == ["15", "0"]
    assert run(3, "+")[:2] == ["8", "0"]
