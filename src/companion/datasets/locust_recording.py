"""The locust recording of section 4.4. It states no licence, so it is fetched, not bundled."""

import hashlib
import io
import os
import sys
import tarfile
from pathlib import Path

import numpy as np

__all__ = ["locust"]

NAME = "LocustData.tar.gz"
COMMIT = "7ee1d44f3e479f33b6d973e4f6344f164c2467fa"
URL = f"https://raw.githubusercontent.com/lbrochini/Graph-Estimation/{COMMIT}/{NAME}"
SHA256 = "8ab1fc5bf871af81e52bae4b0d1256fff72639a772fef41f417e0ed8798c438d"
MEMBERS = [f"LocustData/locust20010217_spont_tetD_u{unit}.txt" for unit in (1, 2, 3, 4, 7)]
TIMEOUT = (1.5, 5)  # seconds to connect to each of the host's addresses, and to wait for data
MAX_BYTES = 10**7


def locust() -> list[np.ndarray]:
    """The spike times of the textbook's locust neurons 1 to 5, in samples at 15 kHz.

    The 95 trials of 30 s (450,000 samples) lie end to end, and each ends in about 1.24 s without
    data. Recorded by C. Pouzat (Zenodo record 21589) and published in this form by Brochini,
    Hodara, Pouzat and Galves (arXiv:1612.05226).

    The archive is downloaded once, checked and cached. If the environment variable
    `COMPANION_DATA` is set, it is read from that directory and nothing is downloaded. If it is not
    available, `FileNotFoundError` says how to supply it; a different file raises `ValueError`.
    """
    directory = os.environ.get("COMPANION_DATA")
    path = Path(directory).expanduser() / NAME if directory else _download_archive()
    if not path.is_file():
        raise _make_not_found_error(f"COMPANION_DATA is set, but there is no {path}")
    with path.open("rb") as file:
        content = file.read(MAX_BYTES)
    if hashlib.sha256(content).hexdigest() != SHA256:
        raise ValueError(f"{path} does not have the SHA-256 {SHA256}; replace it with {URL}")
    with tarfile.open(fileobj=io.BytesIO(content)) as archive:
        return [np.loadtxt(archive.extractfile(name), ndmin=1) for name in MEMBERS]  # type: ignore[call-overload]


def _download_archive() -> Path:
    if sys.platform == "emscripten":
        raise _make_not_found_error("Python in the browser does not download it")
    import pooch

    cache = pooch.os_cache("companion")
    downloader = pooch.HTTPDownloader(timeout=TIMEOUT)
    logger = pooch.get_logger()
    level = logger.level
    logger.setLevel("WARNING")  # its notice goes to stderr, which fails a build of the book
    try:
        return Path(pooch.retrieve(URL, SHA256, NAME, cache, downloader=downloader))
    except OSError as error:
        raise _make_not_found_error(f"the download failed ({type(error).__name__})") from error
    finally:
        logger.setLevel(level)


def _make_not_found_error(reason: str) -> FileNotFoundError:
    return FileNotFoundError(
        f"The locust recording is not available: {reason}. Save {URL} in a directory, and set the "
        "environment variable COMPANION_DATA to that directory."
    )
