"""Both hubs are stood in for by a server of the test's own, on loopback."""

import hashlib
import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants, file_download, hf_api

from unimo_sum import UserError
from unimo_sum.model import locate as hubs
from unimo_sum.model.config import ModelConfig
from unimo_sum.model.folder import ModelFolder
from unimo_sum.model.locate import locate

COMMIT = "a" * 40


@pytest.fixture
def point_at(monkeypatch, tmp_path):
    def point(port):
        address = f"http://127.0.0.1:{port}"
        monkeypatch.setattr(hubs, "BAIDU", address)
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(hf_api.api, "endpoint", address)
        template = address + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(file_download, "HUGGINGFACE_CO_URL_TEMPLATE", template)

    def loopback_only(host, *rest, resolve=socket.getaddrinfo):
        if host != "127.0.0.1":
            pytest.fail(f"tried to reach {host}")
        return resolve(host, *rest)

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hf"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setenv("PPNLP_HOME", str(tmp_path / "paddlenlp"))
    monkeypatch.setenv("no_proxy", "*")
    return point


@pytest.fixture
def hub(point_at):
    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            server.asked.append(self.path)
            body = self.body()
            self.send_response(404 if body is None else 200)
            known = self.path.startswith("/maker/bert/")
            self.send_header("X-Error-Code", "EntryNotFound" if known else "RepoNotFound")
            self.send_header("X-Repo-Commit", COMMIT)
            self.send_header("ETag", hashlib.sha256(body or b"").hexdigest())
            self.send_header("Content-Length", str(len(body or b"")))
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(self.body() or b"")

        def body(self):
            if self.path.startswith("/api/models/maker/bert"):
                siblings = [{"rfilename": path.rpartition("/")[2]} for path in server.files]
                return json.dumps({"id": "maker/bert", "sha": COMMIT, "siblings": siblings}).encode()
            return server.files.get(self.path)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.asked = {}, []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        point_at(server.server_port)
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    "path", ["./gone", "/no/such", "a/b/c", "checkpoints/gone", "run/model_best", "here/x", "gone", "模型/一"]
)
def test_a_path_is_never_tried_as_a_download(hub, tmp_path, path):
    (tmp_path / "here").mkdir()
    with pytest.raises(UserError, match="There is no folder"):
        locate(path)
    assert hub.asked == []


def test_a_save_dir_points_to_its_best_model(tmp_path):
    (tmp_path / "model_best").mkdir()
    (tmp_path / "model_20").mkdir()
    with pytest.raises(UserError, match=r"Did you mean .*model_best"):
        ModelFolder.open(str(tmp_path))


@pytest.mark.parametrize(
    ("name", "cure"), [("unimo-text-1.0", "google-bert/bert-base-chinese"), ("maker/bert", "HF_ENDPOINT")]
)
def test_an_unreachable_hub_says_what_to_do(point_at, name, cure):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # ours, and not listening
        point_at(closed.getsockname()[1])
        with pytest.raises(UserError, match=cure):
            locate(name)


def test_an_unknown_hugging_face_name(hub):
    with pytest.raises(UserError, match="nor a public model"):
        locate("maker/typo")


def test_a_hugging_face_model_is_fetched_once(hub):
    names = ["config.json", "model.safetensors", "vocab.txt"]
    hub.files = {f"/maker/bert/resolve/{COMMIT}/{name}": name.encode() for name in names}
    assert sorted(file.read_text() for file in locate("maker/bert").iterdir()) == names
    hub.asked.clear()
    assert (locate("maker/bert") / "vocab.txt").is_file()
    assert hub.asked == []


@pytest.mark.parametrize(("name", "summarizes"), [("unimo-text-1.0", False), ("unimo-text-1.0-summary", True)])
def test_a_unimo_model_is_fetched_once(hub, stock_folder, name, summarizes):
    hub.files = {
        "/unimo-text-1.0-vocab.txt": (stock_folder / "vocab.txt").read_bytes(),
        f"/{name}.pdparams": b"weights",
    }
    folder = ModelFolder.open(name)
    assert ((folder.path / "model_state.pdparams").read_bytes(), folder.summarizes) == (b"weights", summarizes)
    assert ModelFolder.open(name).config == ModelConfig()
    assert sorted(hub.asked) == sorted(hub.files)


def test_names_shapes_and_addresses_are_paddlenlps():
    from tests.tiny import UNIMOLMHeadModel, UNIMOTokenizer
    from unimo_sum.settings import pick

    stock = UNIMOLMHeadModel.pretrained_init_configuration
    assert {name: pick(ModelConfig, shape) for name, shape in stock.items()} == hubs.UNIMO
    addresses = UNIMOLMHeadModel.pretrained_resource_files_map["model_state"].values()
    assert {f"{hubs.BAIDU}/{name}.pdparams" for name in hubs.UNIMO} == set(addresses)
    vocabularies = UNIMOTokenizer.pretrained_resource_files_map["vocab_file"].values()
    assert {f"{hubs.BAIDU}/unimo-text-1.0{size}-vocab.txt" for size in ("", "-large")} == set(vocabularies)
