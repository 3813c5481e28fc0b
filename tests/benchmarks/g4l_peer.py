"""Times the authors' package, under its own Python, on the corpus read from standard input."""

import sys
import tempfile
import time
from pathlib import Path

from g4l.data import Sample
from g4l.estimators import SMC

with tempfile.TemporaryDirectory() as directory:
    path = Path(directory, "corpus.txt")
    text = sys.stdin.read()
    path.write_text(text)
    start = time.process_time()
    search = SMC(4, cache_dir=directory).fit(Sample(str(path), list("01234"), 4))
    sizes = int(0.3 * len(text)), int(0.9 * len(text))
    search.optimal_tree(200, sizes, 0.01, "4", num_cores=0)
    print(time.process_time() - start)
