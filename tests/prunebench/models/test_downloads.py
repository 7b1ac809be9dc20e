"""Models that are half downloaded, still downloading, or replaced in their folder."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from prunebench import downloads
from prunebench.errors import PrunebenchError
from prunebench.history.tokens import DEFAULT_TOKENIZER
from prunebench.models.cache import MemoryCache, Stored, key_of
from prunebench.models.cross_encoder import DEFAULT_RERANKER, CrossEncoder
from tests.helpers import means

pytestmark = pytest.mark.usefixtures("command")
PAIRS = [("Where is my order?", "Your order is in Lisbon."), ("Where is my order?", "The weather was very mild.")]
COMMIT = "a" * 40


class Hub(ThreadingHTTPServer):
    """It serves this machine's own copies. A request for the file `held` waits until `/release` is asked for."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.held, self.holding, self.released = None, threading.Event(), threading.Event()

    def run(self, script, **settings):
        url = f"http://127.0.0.1:{self.server_port}"
        settings = {"HF_ENDPOINT": url, "HF_HUB_CACHE": "hub", "HF_HUB_OFFLINE": "0", "NO_PROXY": "*", **settings}
        arguments = [sys.executable, "-c", script, url]
        return subprocess.run(arguments, env=os.environ | settings, capture_output=True, text=True, timeout=300)


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        from huggingface_hub import try_to_load_from_cache

        name, _, rest = self.path[1:].partition("/resolve/")
        found = try_to_load_from_cache(name, rest.partition("/")[2]) if rest else None
        content = Path(found).read_bytes() if isinstance(found, str) else b""
        self.send_response(200 if content or self.path in ("/holding", "/release") else 404)
        self.send_header("Content-Length", str(len(content)))
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("X-Error-Code", "" if content else "EntryNotFound")
        self.send_header("ETag", hashlib.sha256(self.path.encode()).hexdigest())
        self.end_headers()
        return content

    def do_GET(self):
        if self.path == "/holding":
            self.server.holding.wait()
        if self.path == "/release":
            self.server.released.set()
        if self.server.held and self.path.endswith(self.server.held):
            self.server.holding.set()
            self.server.released.wait()
        self.wfile.write(self.do_HEAD())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub():
    with Hub() as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.released.set()
        server.shutdown()


@pytest.fixture
def reranker():
    """The folder of the whole model."""
    CrossEncoder(MemoryCache()).load()
    return downloads.file(DEFAULT_RERANKER, "config.json").parent


SCORES = f"""
from prunebench.models.cache import MemoryCache
from prunebench.models.cross_encoder import CrossEncoder
print(CrossEncoder(MemoryCache()).scores({PAIRS}).tolist())
"""


def test_half_a_download_is_refused_offline_and_finished_online(hub, reranker):
    half = Path("hub", "models--" + DEFAULT_RERANKER.replace("/", "--"))
    for folder in ("refs", f"snapshots/{COMMIT}"):
        (half / folder).mkdir(parents=True)
    (half / "refs/main").write_text(COMMIT)
    for name in ("config.json", "model.safetensors"):
        (half / "snapshots" / COMMIT / name).symlink_to(reranker / name)
    assert "is not whole" in hub.run(SCORES, HF_HUB_OFFLINE="1").stderr
    online = hub.run(SCORES)
    assert online.returncode == 0, online.stderr
    assert json.loads(online.stdout) == pytest.approx(CrossEncoder(MemoryCache()).scores(PAIRS), abs=1e-4)


def test_what_an_earlier_release_cached_of_a_model_is_not_trusted():
    cache = MemoryCache()
    model = CrossEncoder(cache)
    cache.put({key_of(f"pair {model.identity}", pair): Stored(bytes(4), 0) for pair in PAIRS})
    relevant, other = model.scores(PAIRS)
    assert relevant > other + 5


def test_a_folder_with_no_tokenizer_is_refused(reranker):
    shutil.copytree(reranker, "mine", ignore=shutil.ignore_patterns("tokenizer.json", "vocab.txt"))
    with pytest.raises(PrunebenchError, match="is not whole"):
        CrossEncoder(MemoryCache(), "mine").scores(PAIRS)


def test_a_model_in_a_folder_is_known_by_its_content(reranker):
    from safetensors.numpy import load_file, save_file

    shutil.copytree(reranker, "mine")
    path, cache = Path("mine/model.safetensors"), MemoryCache()
    weights = load_file(path)

    def scores(bias):
        save_file(weights | {"classifier.bias": weights["classifier.bias"] + bias}, path, {"format": "pt"})
        os.utime(path, (0, 0))  # as in a reproducible image
        return CrossEncoder(cache, "mine").scores(PAIRS)

    assert scores(0) + 1 == pytest.approx(scores(1), abs=1e-4)


def test_so_is_a_tokenizer(sweep, small):
    tokenizer = json.loads(downloads.file(DEFAULT_TOKENIZER, "tokenizer.json").read_text("utf-8"))
    Path("mine").mkdir()

    def tokens_kept(cache):
        Path("mine/tokenizer.json").write_text(json.dumps(tokenizer))
        run = sweep(data=small, limit=1, strategy={"name": "fifo", "max_tokens": 100}, tokenizer="mine", cache=cache)
        return means(run.path, "fifo", "tokens_kept")

    before = tokens_kept("warm")
    del tokenizer["model"]["merges"][200:]
    assert before != tokens_kept("warm") == tokens_kept("cold")


HOOKS = """
import os, signal, sys, time
from urllib.request import urlopen
from strategies import Models
from strategies.hooks.hook import Hook

roles = ["user", "assistant"] * 9 + ["user"]
body = {"messages": [{"role": role, "content": "Hello there. " * 20} for role in roles]}

def sent(hook):
    return hook.prepared(lambda call: hook.pruner.written(hook.serve(call, body, "messages", None)), body).request

first = Hook("hybrid", max_tokens=300)
urlopen(sys.argv[1] + "/holding")
others = [Hook("hybrid", max_tokens=400), Hook("hybrid", max_tokens=400, models=Models()), Hook("fifo", max_tokens=300)]
child = os.fork()
signal.alarm(200)
urlopen(sys.argv[1] + "/release")
for hook in [first, *others]:
    while sent(hook) == body:
        time.sleep(0.1)
sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) if child else 0)
"""


@pytest.mark.parametrize("held", ["tokenizer.json", "model.onnx"])
def test_during_a_download_further_hooks_are_made_at_once_and_a_fork_goes_on_to_prune(held, hub, models):
    models.tokenizer.count("")
    models.embedder.load()
    hub.held = held
    ran = hub.run(HOOKS, OMP_NUM_THREADS="2")
    assert ran.returncode == 0, ran.stderr[-2000:]
