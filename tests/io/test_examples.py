import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from analysis_lib.io import examples
from analysis_lib.io.results import file_hash


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A local server's folder, and a registry that points at it."""
    folder = tmp_path / "served"
    folder.mkdir()
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    rows = ["file\tsha256\turl\tcredit"]
    for name in "ab":
        (folder / name).write_text(name)
        url = f"http://127.0.0.1:{server.server_port}/{name}"
        rows.append(f"{name}/data.csv\t{hashlib.sha256(name.encode()).hexdigest()}\t{url}\tA survey")
    (tmp_path / "registry").write_text("\n".join(rows))
    monkeypatch.setattr(examples, "REGISTRY", tmp_path / "registry")
    monkeypatch.delenv("DWARFBOOK_DATA", raising=False)
    monkeypatch.setenv("DWARFBOOK_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield folder
    server.shutdown()
    server.server_close()


def test_only_what_is_asked_for_is_downloaded_and_only_once(served):
    folder = examples.fetch_examples("a")
    (served / "a").unlink()
    assert (examples.fetch_examples("a") / "a/data.csv").read_text() == "a"
    assert not (folder / "b").exists()


def test_a_changed_file_is_discarded(served):
    (served / "a").write_text("something else")
    with pytest.raises(FileNotFoundError, match=r"a/data\.csv .* wrong hash"):
        examples.fetch_examples("a")
    assert not (examples.example_folder() / "a/data.csv").exists()


def test_a_failed_download_names_the_file(served):
    (served / "b").unlink()
    with pytest.raises(FileNotFoundError, match=r"b/data\.csv could not be downloaded"):
        examples.fetch_examples()


def test_a_named_folder_is_never_written(served, tmp_path, monkeypatch):
    monkeypatch.setenv("DWARFBOOK_DATA", str(tmp_path / "mine"))
    with pytest.raises(FileNotFoundError, match="DWARFBOOK_DATA"):
        examples.fetch_examples("a")
    assert not (tmp_path / "mine").exists()


def test_the_registry_describes_the_real_files(data):
    for row in examples.example_files():
        assert file_hash(data / row["file"]) == row["sha256"]
