"""Every speed and memory figure in docs/speed.md, beside its baselines, in one run."""

import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent


def main() -> None:
    for name in ("models", "replay", "commands", "long_trip"):
        print(f"\n# {name}", flush=True)
        subprocess.run([sys.executable, HERE / f"{name}.py"], check=True)
    print("\n# live_graph", flush=True)
    subprocess.run([HERE.parent / "tests/ros/run", "python", HERE / "live_graph.py"], check=True)


if __name__ == "__main__":
    main()
