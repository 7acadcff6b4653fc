"""Both hubs are stood in for by a server of the test's own, on loopback."""

import hashlib
import io
import json
import logging
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants, file_download, hf_api, hf_hub_download
from huggingface_hub.errors import EntryNotFoundError

from unimo_sum import UserError
from unimo_sum.model import locate as hubs
from unimo_sum.model.folder import ModelFolder
from unimo_sum.model.locate import locate

COMMIT = "a" * 40
XET = {"X-Xet-Hash": "b" * 64, "X-Xet-Refresh-Route": "/xet-token"}  # a route that this hub does not have


@pytest.fixture
def point_at(monkeypatch, tmp_path):
    def point(port):
        address = f"http://127.0.0.1:{port}"
        monkeypatch.setattr(hubs, "BAIDU", address)
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(hf_api.api, "endpoint", address)
        template = address + "/{repo_id}/resolve/{revision}/{filename}"
        for module in (file_download, constants):  # where the client keeps it before its 1.0, and since
            monkeypatch.setattr(module, "HUGGINGFACE_CO_URL_TEMPLATE", template, raising=False)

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
            self.send_response(404 if body is None else 403 if self.path in server.refused else 200)
            if body is None:
                known = self.path.startswith("/maker/bert/")
                self.send_header("X-Error-Code", "EntryNotFound" if known else "RepoNotFound")
            self.send_header("X-Repo-Commit", COMMIT)
            self.send_header("ETag", hashlib.sha256(body or b"").hexdigest())
            for header in XET.items() if server.uses_xet else ():
                self.send_header(*header)
            self.send_header("Content-Length", str(len(body or b"")))
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(self.body() or b"")

        def body(self):
            if self.path.startswith("/api/models/maker/bert/tree/"):  # which the client asks for since its 1.0
                sizes = {path.rpartition("/")[2]: len(content) for path, content in server.files.items()}
                tree = [{"type": "file", "path": name, "size": size, "oid": COMMIT} for name, size in sizes.items()]
                return json.dumps(tree).encode()
            if self.path.startswith("/api/models/maker/bert"):
                siblings = [{"rfilename": path.rpartition("/")[2]} for path in server.files]
                return json.dumps({"id": "maker/bert", "sha": COMMIT, "siblings": siblings}).encode()
            return server.files.get(self.path)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.asked, server.refused, server.uses_xet = {}, [], [], False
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


def publish(hub, *names, model_type="bert"):
    files = {name: name.encode() for name in ("vocab.txt", *names)}
    files["config.json"] = json.dumps({"model_type": model_type}).encode()
    hub.files = {f"/maker/bert/resolve/{COMMIT}/{name}": content for name, content in files.items()}


def file_names(folder):
    return {file.name for file in folder.iterdir()}


@pytest.mark.parametrize("name", ["maker/typo", "maker/not--allowed"])
def test_an_unknown_hugging_face_name(hub, name):
    with pytest.raises(UserError, match="nor a public model"):
        locate(name)


@pytest.mark.parametrize(
    "offered",
    [["model.safetensors", "pytorch_model.bin"], ["pytorch_model.bin", "tf_model.h5"], ["model_state.pdparams"]],
)
def test_one_file_of_weights_is_fetched_once(hub, offered):
    publish(hub, *offered)
    assert file_names(locate("maker/bert")) == {"config.json", "vocab.txt", offered[0]}
    hub.asked.clear()
    assert (locate("maker/bert") / offered[0]).read_text() == offered[0]
    assert hub.asked == []


def test_every_shard_is_fetched_and_a_revision_opens_offline(hub):
    shards = ["model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"]
    publish(hub, *shards, "pytorch_model.bin", "tokenizer.json", "chat_template.jinja")
    hub.refused = [f"/maker/bert/resolve/{COMMIT}/{shards[1]}"]
    with pytest.raises(UserError, match="could not be fetched"):
        ModelFolder.open("maker/bert")
    hub.refused = []
    folder = ModelFolder.open("maker/bert")
    assert file_names(folder.path) == {"config.json", "vocab.txt", "tokenizer.json", "chat_template.jinja", *shards}
    assert (folder.name, folder.revision) == ("maker/bert", COMMIT)
    hub.asked.clear()
    assert (ModelFolder.open(f"maker/bert@{COMMIT}").path, hub.asked) == (folder.path, [])


def test_weights_are_fetched_only_when_they_are_needed(hub):
    publish(hub, "model.safetensors")
    assert file_names(locate("maker/bert", weights=False)) == {"config.json", "vocab.txt"}
    assert "model.safetensors" in file_names(locate("maker/bert"))


def test_a_model_with_no_weights_that_we_read(hub):
    publish(hub, "tf_model.h5")
    with pytest.raises(UserError, match=r"has no weights such as model\.safetensors"):
        locate("maker/bert")


def test_another_family_is_refused_before_its_weights_are_fetched(hub):
    publish(hub, "model.safetensors", model_type="roberta")
    with pytest.raises(UserError, match="family roberta are not supported"):
        ModelFolder.open("maker/bert")
    assert not any(path.endswith("model.safetensors") for path in hub.asked)


def test_weights_come_through_a_mirror_that_passes_on_xets_headers(hub, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", False)
    publish(hub, "model.safetensors")
    hub.uses_xet = True
    assert (locate("maker/bert") / "model.safetensors").read_text() == "model.safetensors"
    assert constants.HF_HUB_DISABLE_XET is False


def test_a_failed_download_is_one_message_and_can_be_repeated(hub):
    publish(hub, "model.safetensors")
    hub.refused = [f"/maker/bert/resolve/{COMMIT}/model.safetensors"]
    with pytest.raises(UserError, match="could not be fetched"):
        locate("maker/bert")
    hub.refused = []
    assert "model.safetensors" in file_names(locate("maker/bert"))


def test_offline_a_marker_of_no_such_file_is_no_file(hub, monkeypatch, tmp_path):
    publish(hub, "pytorch_model.bin")
    locate("maker/bert")
    with pytest.raises(EntryNotFoundError):
        hf_hub_download("maker/bert", "model.safetensors")
    assert list(tmp_path.glob("hf/*/.no_exist/*/model.safetensors"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    hub.asked.clear()
    assert file_names(locate("maker/bert")) == {"config.json", "vocab.txt", "pytorch_model.bin"}
    assert hub.asked == []


@pytest.mark.parametrize(
    ("name", "files", "layers", "summarizes"),
    [
        ("unimo-text-1.0", "unimo/unimo-text-1.0.pdparams unimo/unimo-text-1.0-vocab.txt", 12, False),
        ("unimo-text-1.0-summary", "unimo/unimo-text-1.0-summary.pdparams unimo/unimo-text-1.0-vocab.txt", 12, True),
        ("ernie-3.0-mini-zh", "ernie_3.0/ernie_3.0_mini_zh.pdparams ernie_3.0/ernie_3.0_mini_zh_vocab.txt", 6, False),
    ],
)
def test_a_model_on_baidus_hub_is_fetched_once(hub, name, files, layers, summarizes):
    hub.files = {f"/{path}": content for path, content in zip(files.split(), [b"weights", b"tokens"], strict=True)}
    folder = ModelFolder.open(name)
    assert ((folder.path / "model_state.pdparams").read_bytes(), folder.summarizes) == (b"weights", summarizes)
    assert ModelFolder.open(name).config.num_hidden_layers == layers
    assert sorted(hub.asked) == sorted(hub.files)


@pytest.mark.parametrize(
    ("address", "masked"),
    [
        ("http://me:sesame@mirror.test/a", "http://***@mirror.test/a"),
        ("'http://mirror.test/?token=sesame/a' now", "'http://mirror.test/?***' now"),
        ("http://mirror.test/a. Why? Who knows", "http://mirror.test/a. Why? Who knows"),
    ],
)
def test_the_clients_own_log_shows_no_password(hub, monkeypatch, address, masked):
    shown = io.StringIO()
    monkeypatch.setattr(logging.getLogger("huggingface_hub"), "handlers", [logging.StreamHandler(shown)])
    with hubs.talking_to_hub("maker/bert"):
        logging.getLogger("huggingface_hub.file_download").warning("Retrying %s", address)
    assert shown.getvalue() == f"Retrying {masked}\n"
