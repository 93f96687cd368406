"""Tiny models that write, and a scripted OpenAI-compatible server on the loopback interface."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from hapda_cli.stages.multi_pass import MultiPass
from hapda_cli.stages.settings import Settings
from tests import tiny


@pytest.fixture(scope="session")
def writers(tmp_path_factory):
    """Folders by name: `t5`, `chat` with a chat template, and `masked`, a RoBERTa with its output layer."""
    import torch
    from transformers import RobertaConfig, RobertaForMaskedLM, T5Config, T5ForConditionalGeneration

    folder, tokenizer = tmp_path_factory.mktemp("writers"), tiny.tokenizer()
    tokenizer.chat_template = "<s>{{ messages[0].content }}</s>"
    chat = tiny.save(folder / "chat", tiny.causal_model(seed=3, max_position_embeddings=512), tokenizer)
    sentinels = [f"<extra_id_{n}>" for n in range(100)]
    tokenizer.add_special_tokens({"mask_token": "<mask>", "additional_special_tokens": sentinels})
    torch.manual_seed(0)
    shared = {"vocab_size": len(tokenizer), "pad_token_id": 1, "eos_token_id": 0}
    t5 = T5Config(d_model=16, d_kv=8, d_ff=32, num_layers=1, num_heads=2, decoder_start_token_id=1, **shared)
    masked = RobertaConfig(
        hidden_size=4,
        num_hidden_layers=1,
        num_attention_heads=1,
        intermediate_size=8,
        initializer_range=0.5,
        **shared,
    )
    return {
        "chat": chat,
        "t5": tiny.save(folder / "t5", T5ForConditionalGeneration(t5), tokenizer),
        "masked": tiny.save(folder / "masked", RobertaForMaskedLM(masked), tokenizer),
    }


@pytest.fixture
def sampling(models, writers, tmp_path):
    """Settings for every detector that samples, with nothing trained."""
    own = MultiPass(
        mask_model=writers["t5"],
        rewriter=writers["chat"],
        perturbations=4,
        draws=8,
        regenerations=3,
        rewrites=2,
    )
    return Settings(
        model=models["base"], device="cpu", dtype="float32", cache=tmp_path / "cache", multi_pass=own
    )


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append({"path": self.path, "key": self.headers["Authorization"], **body})
        step = self.server.script.pop(0) if self.server.script else self.server.usual
        if step == "hang":
            self.server.stopping.wait(5)
            return
        status, headers, reply = step if isinstance(step, tuple) else (200, {}, step)
        if status == 200 and not isinstance(reply, dict):
            reply = {"choices": [{"message": {"content": reply}, "text": reply}]}
        data = json.dumps(reply).encode()
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in {"Content-Length": len(data), **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    """It answers with each step of `.script`, then with `.usual`. `.waits` are the client's pauses."""
    running = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
    running.script, running.usual, running.requests, running.waits = [], tiny.machine(0), [], []
    running.url, running.stopping = f"http://127.0.0.1:{running.server_port}/v1", threading.Event()
    monkeypatch.setattr("hapda_cli.models.endpoint.sleep", running.waits.append)
    monkeypatch.delenv("HAPDA_API_KEY", raising=False)
    threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
    yield running
    running.stopping.set()
    running.shutdown()
    running.server_close()


@pytest.fixture
def jsonl(tmp_path):
    def write(name, rows):
        (path := tmp_path / name).write_text("".join(json.dumps(row) + "\n" for row in rows))
        return path

    return write
