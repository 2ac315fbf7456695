"""Times the build of a small Rust program, from cold and after an edit."""

import subprocess
import tempfile
import time
from pathlib import Path

from engines import ROOT

CRATE = ROOT / "crates" / "firesteel"


def cargo(folder: Path, *arguments: str) -> float:
    """Runs a command, and returns its seconds."""
    start = time.perf_counter()
    subprocess.run(["cargo", "--quiet", *arguments], cwd=folder, check=True)
    return time.perf_counter() - start


def main() -> None:
    """Prints a table in Markdown."""
    with tempfile.TemporaryDirectory() as name:
        folder, source = Path(name), (CRATE / "examples" / "wordcount.rs").read_text()
        cargo(folder, "init", "--name", "counter", "--vcs", "none")
        cargo(folder, "add", "firesteel", "--path", str(CRATE))
        cargo(folder, "fetch")
        print("| Profile | Cold | After an edit |\n|---|---|---|")
        for profile in ("dev", "release"):
            times = []
            for text in (source, source.replace("a + b", "b + a")):
                (folder / "src" / "main.rs").write_text(text)
                times.append(cargo(folder, "build", "--profile", profile, "--target-dir", "target"))
            print(f"| `{profile}` | {times[0]:.0f} s | {times[1]:.1f} s |", flush=True)


if __name__ == "__main__":
    main()
