"""Installs the last commit outside the checkout, each way on each Python, and runs `demo` there.

The demo must work without torch and must not try to reach any host.
"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parents[1]
UV = Path(sys.argv[1]).resolve()

# Python starts every process of the environment with this, the telemetry's child processes too.
WATCH = """
import sys
def watch(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        with open({log!r}, "a") as log:
            print(event, arguments, file=log)
        raise OSError("the network is closed to this check")
sys.addaudithook(watch)
"""


def run(*command: object, cwd: Path) -> None:
    subprocess.run([str(part) for part in command], cwd=cwd, check=True)


def check_demo(version: str, requirement: object, folder: Path) -> None:
    print(f"Python {version}, {requirement}", flush=True)
    folder.mkdir()
    python, log = folder / "env/bin/python", folder / "connections"
    run(UV, "venv", "-q", "--python", version, "env", cwd=folder)
    run(UV, "pip", "install", "-q", "--python", python, requirement, cwd=folder)
    (packages,) = folder.glob("env/lib/*/site-packages")
    if (packages / "torch").exists():
        sys.exit("the base install brought torch")
    if missing := modules(ROOT / "src") - modules(packages):
        sys.exit(f"not packaged: {sorted(missing)}")

    (packages / "sitecustomize.py").write_text(WATCH.format(log=str(log)))
    subprocess.run([python, "-c", "import sys; sys.audit('socket.connect')"], capture_output=True)
    log.unlink()  # Fails if the watch is not at work.
    # Without CI in the environment, which by itself silences some libraries' telemetry.
    run(
        "env",
        "-i",
        f"HOME={folder}",
        folder / "env/bin/orchardeye",
        "demo",
        "--out",
        "demo",
        cwd=folder,
    )
    if log.exists():
        sys.exit(f"the demo tried to connect:\n{log.read_text()}")
    if not any((folder / "demo").iterdir()):
        sys.exit("the demo saved no picture")


def modules(root: Path) -> set[Path]:
    return {file.relative_to(root) for file in root.glob("orchardeye/**/*.py")}


with TemporaryDirectory() as name:
    scratch = Path(name)
    run(UV, "build", "-q", "--out-dir", scratch, ROOT, cwd=scratch)
    ways = {"wheel": next(scratch.glob("*.whl")), "git": f"git+{ROOT.as_uri()}"}
    for version in ("3.14", "3.15"):
        for way, requirement in ways.items():
            check_demo(version, requirement, scratch / f"{way}-{version}")
