"""Small things to run in place of a real language model: random weights, and a loopback server."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from random import Random
from zlib import crc32

from model_runner.learner import Options, make_script
from model_runner.registry import load_learner
from study.settings import Settings
from study.task.grid import Rotation
from study.task.schedule import make_schedule
from study.task.stages import Stage

STIMULI = Settings().design.stimuli
KEY = "sk-made-up-for-this-test"
SMOL = "hf:HuggingFaceTB/SmolLM2-135M"
CHAT_TEMPLATE = (
    "<s>{% for m in messages %}{% if m.role == 'user' %}[INST] {{ m.content }} [/INST]"
    "{% else %} {{ m.content }}</s>{% endif %}{% endfor %}"
)


def learner(name, folder=".", **language):
    settings = Settings.model_validate({"language": language})
    return load_learner(name, Options(settings, device="cpu", folder=Path(folder)))


def script(curriculum="blocked", rotation="unrotated", seed=0, rounds=1, **options):
    trials = make_schedule(curriculum, Random(seed), stages=[Stage(rounds=rounds)])
    return make_script(trials, Rotation(rotation), STIMULI, str(seed), **options)


def tiny_tokeniser(merges=()):
    """In Llama 2's manner: a start token, spaces as ▁, and a first space dropped in decoding."""
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors
    from transformers import PreTrainedTokenizerFast

    words = [f"▁{word}" for word in (*STIMULI.colours, *STIMULI.animals, ":", ";", "1")]
    pairs = [(word[:n], word[n]) for word in words for n in range(1, len(word))]
    pairs = list(dict.fromkeys([*merges, *pairs]))
    pieces = ["<unk>", "<s>", "</s>", "▁", "\n", *map(chr, range(33, 127)), *map("".join, pairs)]
    vocabulary = {piece: index for index, piece in enumerate(dict.fromkeys(pieces))}
    core = Tokenizer(models.BPE(vocabulary, pairs, unk_token="<unk>"))
    core.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first", split=False)
    core.decoder = decoders.Metaspace(prepend_scheme="first")
    core.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 1)])
    return PreTrainedTokenizerFast(
        tokenizer_object=core, bos_token="<s>", eos_token="</s>", chat_template=CHAT_TEMPLATE
    )


def tiny_model(folder, kind="llama", tokeniser=None, **changes):
    """Save a random two-layer model to `folder`, to run as `hf:FOLDER`."""
    import torch
    from transformers import AutoConfig, AutoModelForCausalLM

    tokeniser = tokeniser or tiny_tokeniser()
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2}
    sizes |= {"num_attention_heads": 2, "num_key_value_heads": 2, "initializer_range": 0.2}
    tokens = {"vocab_size": len(tokeniser), "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
    with torch.random.fork_rng():
        torch.manual_seed(0)
        config = AutoConfig.for_model(kind, **sizes | tokens | changes)
        AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    tokeniser.save_pretrained(folder)
    return folder


def solve(text):
    """The last cue's location, worked out from the text alone: one word sets x, the other y."""
    colours, animals = "|".join(STIMULI.colours), "|".join(STIMULI.animals)
    *examples, query = re.findall(rf"({colours}) ({animals})(?:\W+(\d)\W+(\d))?", text)
    for for_x, for_y in (0, 1), (1, 0):
        xs = {example[for_x]: example[2] for example in examples}
        ys = {example[for_y]: example[3] for example in examples}
        if all((xs[e[for_x]], ys[e[for_y]]) == e[2:] for e in examples):
            return f"{xs.get(query[for_x], 2)} {ys.get(query[for_y], 2)}"
    return "{} {}".format(*divmod(crc32(text.encode()) % 25, 5))  # no rule: a guess, by the text


def prompt_text(body):
    return body["prompt"] if "prompt" in body else "\n".join(m["content"] for m in body["messages"])


def completion(body, text, finish_reason="stop"):
    """A successful response to the request `body`, as (status, JSON)."""
    said = {"text": text} if "prompt" in body else {"message": {"content": text}}
    usage = {"prompt_tokens": len(prompt_text(body).split())}
    return 200, {"choices": [{"index": 0, "finish_reason": finish_reason, **said}], "usage": usage}


def solving(body):
    answer = solve(prompt_text(body))
    return completion(body, f" {answer} ; " if "prompt" in body else answer)


def refusal(status, **error):
    return lambda _: (status, {"error": {"message": "no", **error}})


class StandIn:
    """An OpenAI-compatible server on loopback, as a context manager.

    `respond(body)` gives (status, JSON or bytes), or None to hang up without a word. Every
    response has `headers`, which keep the client's pauses short.
    """

    def __init__(self, respond=solving):
        self.respond, self.requests, self.most_at_once = respond, [], 0
        self.headers = {"Retry-After": "0.001"}
        self._at_once, self._lock = 0, threading.Lock()

    def __enter__(self):
        stand_in = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                if response := stand_in._handle(self.path, dict(self.headers), body):
                    status, data = response
                    data = data if isinstance(data, bytes) else json.dumps(data).encode()
                    self.send_response(status)
                    self.send_header("Content-Type", "application/json")
                    self.send_header("Content-Length", str(len(data)))
                    for header in stand_in.headers.items():
                        self.send_header(*header)
                    self.end_headers()
                    self.wfile.write(data)

            def log_message(self, *_):
                pass

        class Server(ThreadingHTTPServer):
            request_queue_size = 128

        self._server = Server(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def _handle(self, path, headers, body):
        with self._lock:
            self.requests.append({"path": path, "headers": headers, "body": body})
            self._at_once += 1
            self.most_at_once = max(self.most_at_once, self._at_once)
        try:
            return self.respond(body)
        finally:
            with self._lock:
                self._at_once -= 1
