"""Read three columns of a file the size of the cumulative GSS: 75,000 rows by 6,000 columns."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

ROWS, COLUMNS = 75_000, 6_000


def read(path):
    columns = ["--time", "v0", "--group", "v3000", "--answer", "v5999"]
    started, peak = time.perf_counter(), 0
    reader = psutil.Popen([sys.executable, "-m", "workbench", "history", path, *columns], stdout=subprocess.DEVNULL)
    while reader.poll() is None:
        peak = max(peak, reader.memory_info().rss)
        time.sleep(0.05)
    print(f"{path.suffix}: exit {reader.returncode}, {time.perf_counter() - started:.0f} s, {peak / 2**20:.0f} MiB")


if __name__ == "__main__":
    answers = np.random.default_rng(0).integers(1, 6, (ROWS, COLUMNS), np.int8)
    names = [f"v{column}" for column in range(COLUMNS)]
    with tempfile.TemporaryDirectory() as folder:
        text = np.full((ROWS, 2 * COLUMNS), ord(","), np.uint8)
        text[:, ::2], text[:, -1] = answers + ord("0"), ord("\n")
        Path(folder, "large.csv").write_bytes(",".join(names).encode() + b"\n" + text.tobytes())
        pd.DataFrame(answers, columns=names).to_stata(Path(folder, "large.dta"), version=118, write_index=False)
        for path in sorted(Path(folder).iterdir()):
            read(path)
