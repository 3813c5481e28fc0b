import hashlib
import io
import os
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import numpy as np
import pytest

from companion import datasets, neurons
from companion.datasets import locust_recording as module

PUBLISHED = np.full((5, 5), np.nan)
PUBLISHED[[0, 0, 1, 1, 2, 2, 3, 4], [1, 2, 0, 2, 0, 1, 4, 3]] = (
    0.0705, 0.0103, 0.0748, 0.0420, 0.0231, 0.0458, 0.0053, 0.0028,
)  # fmt: skip


def archive():
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as tar:
        for k, name in reversed(list(enumerate(["LocustData/._junk", *module.MEMBERS]))):
            text = f"{k}.5\n10\n".encode()
            member = tarfile.TarInfo(name)
            member.size = len(text)
            tar.addfile(member, io.BytesIO(text))
    return content.getvalue()


@pytest.fixture
def host(monkeypatch, tmp_path):
    """A server on loopback that stands in for the real one, and an empty cache."""
    pooch = pytest.importorskip("pooch")
    state = SimpleNamespace(body=archive(), status=200, requests=0, answer=threading.Event())
    state.answer.set()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.requests += 1
            if state.answer.wait(1):
                self.send_response(state.status)
                self.end_headers()
                self.wfile.write(state.body)

    def on_loopback_only(url, *arguments, retrieve=pooch.retrieve, **settings):
        assert url.startswith("http://127.0.0.1:"), f"a test must not fetch {url}"
        return retrieve(url, *arguments, **settings)

    monkeypatch.setattr(pooch, "retrieve", on_loopback_only)
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        monkeypatch.setattr(module, "URL", f"http://127.0.0.1:{server.server_port}/archive")
        monkeypatch.setattr(module, "SHA256", hashlib.sha256(state.body).hexdigest())
        monkeypatch.setattr(pooch, "os_cache", lambda name: tmp_path / "cache")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("COMPANION_DATA", raising=False)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield state
        server.shutdown()


def test_archive_is_downloaded_once(host):
    for _ in range(2):
        assert [train.tolist() for train in module.locust()] == [[k + 1.5, 10] for k in range(5)]
    assert host.requests == 1


def test_corrupted_cache_is_replaced(host, tmp_path):
    module.locust()
    (tmp_path / "cache" / module.NAME).write_bytes(b"cut short")
    assert len(module.locust()) == 5 and host.requests == 2


def test_checksum_mismatch_raises_and_is_not_cached(host, tmp_path):
    host.body += b"!"
    with pytest.raises(ValueError, match="SHA256"):
        module.locust()
    assert not list((tmp_path / "cache").iterdir())


@pytest.mark.parametrize("fault", ["error", "silence"])
def test_failed_download_error_names_the_alternative(host, monkeypatch, fault):
    host.status = 404
    if fault == "silence":
        host.answer.clear()
        monkeypatch.setattr(module, "TIMEOUT", 0.05)
    with pytest.raises(FileNotFoundError, match="COMPANION_DATA") as caught:
        module.locust()
    assert ("Timeout" in str(caught.value)) == (fault == "silence")


def test_data_directory_disables_downloads(host, monkeypatch, tmp_path):
    monkeypatch.setenv("COMPANION_DATA", str(tmp_path))
    with pytest.raises(FileNotFoundError, match=module.NAME):
        module.locust()
    (tmp_path / module.NAME).write_bytes(b"something else")
    with pytest.raises(ValueError, match="SHA-256"):
        module.locust()
    (tmp_path / module.NAME).write_bytes(host.body)
    assert len(module.locust()) == 5 and host.requests == 0


@pytest.fixture(scope="module")
def recording():
    directory = os.environ.get("COMPANION_DATA")
    if not directory or not os.path.isfile(os.path.join(directory, module.NAME)):
        pytest.skip(f"COMPANION_DATA names no directory with {module.NAME}; tests never fetch it")
    return datasets.locust()


def test_the_authors_analysis(recording):
    assert list(map(len, recording)) == [16_790, 12_559, 12_330, 10_596, 14_091]
    first = min(map(min, recording))
    assert neurons.choose_width(recording, limit=0.01, start=first) == 155
    spikes = neurons.bin_spikes(recording, 155, first)
    assert len(spikes) == 275_678
    for prune in False, True:
        graph = neurons.estimate_graph(spikes, epsilon=0.05, prune=prune)
        assert np.argwhere(graph.connected).tolist() == [[0, 1], [1, 0]]
        assert np.array_equal(np.isnan(graph.sensitivity), np.isnan(PUBLISHED))
    np.testing.assert_allclose(graph.steps[0].sensitivity, PUBLISHED, atol=0.0002, rtol=0)


def test_bin_origin_changes_a_link_decision(recording):
    graph = neurons.estimate_graph(neurons.bin_spikes(recording, 155, start=0))
    assert graph.sensitivity[2, 1] == pytest.approx(0.0586, abs=0.0002)
