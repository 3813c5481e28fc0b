"""``make bench``: every ``bench_*.py`` beside this file, or those named, as in ROWS="chains"."""

import os
import sys
from importlib import import_module
from pathlib import Path

os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", RAYON_NUM_THREADS="1")
sys.path.append(str(Path(__file__).parents[1]))  # for the tests' helper modules

if __name__ == "__main__":
    all_names = [
        p.stem.removeprefix("bench_") for p in sorted(Path(__file__).parent.glob("bench_*.py"))
    ]
    print("| Work | Ours | Peer | Ratio | Target | Met |\n|---|---|---|---|---|---|")
    miss_count = 0
    for name in sys.argv[1:] or all_names:
        for row in import_module(f"bench_{name}").rows():
            print(row, flush=True)
            miss_count += not row.met
    sys.exit(f"{miss_count} targets missed" if miss_count else 0)
