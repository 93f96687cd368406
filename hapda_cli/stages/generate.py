"""Machine-written counterparts of human texts, as (prompt, human, machine) triples."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import orjson
from filelock import FileLock, Timeout

from hapda_cli.documents import canonicalise
from hapda_cli.errors import InputError, ModelError, UsageError
from hapda_cli.models.hub import SMOLLM, SMOLLM_INSTRUCT, ModelRef, identify
from hapda_cli.models.writing import Decoding, Request, seed_of, tokens_for
from hapda_cli.records import Document, Progress, Signature, digest, no_progress
from hapda_cli.stages.settings import Settings
from hapda_cli.stages.writing import Writing

log = logging.getLogger(__name__)

_FORMAT_VERSION = 1
_DEFAULT_MODELS = {"continuation": SMOLLM, "instruction": SMOLLM_INSTRUCT}
_OPENING_WORDS = 20
FEWEST_WORDS = 20


@dataclass(frozen=True, kw_only=True)
class GeneratePlan:
    """The fields are the options of `hapda generate`."""

    model: str | None = None
    mode: str = "continuation"
    # The texts are prompts, and no human text goes with them.
    prompts: bool = False
    max_words: int = 200
    decoding: Decoding = field(default_factory=Decoding)

    def __post_init__(self) -> None:
        if self.mode not in _DEFAULT_MODELS:
            raise UsageError(f"--mode is continuation or instruction, not {self.mode}.")
        if not FEWEST_WORDS <= self.max_words <= 10_000:
            raise UsageError(f"--max-words is from {FEWEST_WORDS} to 10,000, not {self.max_words}.")


@dataclass(frozen=True)
class _Task:
    document: Document
    # What the row records, and what the model is asked.
    prompt: str
    request: str
    # Empty if there is only a prompt.
    human: list[str]
    words: int


def generate(
    documents: Iterable[Document],
    out: Path,
    plan: GeneratePlan | None = None,
    settings: Settings | None = None,
    progress: Progress = no_progress,
) -> int:
    """Append a JSON line to `out` for each text that it lacks, and return how many it then holds."""
    plan, settings, out = plan or GeneratePlan(), settings or Settings(), Path(out)
    if out.suffix != ".jsonl":
        raise UsageError(f"--out is written a line at a time, so it must end in .jsonl, and {out} does not.")
    name, seed = plan.model or _DEFAULT_MODELS[plan.mode], settings.multi_pass.seed
    source = settings.multi_pass.served(plan.model, "--model") or identify(name)
    made = {"model": source.fingerprint if isinstance(source, ModelRef) else name, "seed": seed}
    signature = Signature("generate", asdict(plan) | made | {"version": _FORMAT_VERSION}).digest
    common = {"generator": Path(name).name, "kind": "chat" if plan.mode == "instruction" else "base"}
    tasks = dict(_tasks(documents, plan))
    if not tasks:
        raise InputError(
            f"There is no human text of {_OPENING_WORDS + FEWEST_WORDS} words or more, or no prompt."
        )
    out.parent.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(out.with_name(f".{out.name}.lock"), timeout=0).acquire()
    except Timeout as error:
        raise UsageError(f"Another run is writing {out}.") from error
    with lock:
        done = _resume(out, signature)
        wanted = {key: task for key, task in tasks.items() if key not in done}
        requests = [
            Request(task.request, tokens_for(task.words), seed_of(seed, key), plan.mode == "instruction")
            for key, task in wanted.items()
        ]
        replies = Writing(source, settings).replies(requests, plan.decoding)
        with out.open("ab", buffering=0) as stream:
            for count, ((key, task), reply) in enumerate(zip(wanted.items(), replies, strict=True), 1):
                if row := _row(task, reply):
                    stream.write(orjson.dumps(row | common | {"input": key, "signature": signature}) + b"\n")
                    done.add(key)
                progress(count, len(wanted), "")
    if short := len(tasks.keys() - done):
        if not done:
            raise ModelError(f"{name} gave no reply of {FEWEST_WORDS} words or more.")
        log.warning("%d replies had under %d words, and are left out.", short, FEWEST_WORDS)
    return len(done)


def _tasks(documents: Iterable[Document], plan: GeneratePlan) -> Iterator[tuple[str, _Task]]:
    too_short = 0
    for document in documents:
        if document.error:
            raise InputError(document.error)
        if document.label == "machine" and not plan.prompts:
            continue
        if task := _task(document, plan):
            yield digest(" ".join([task.request, *task.human])), task
        else:
            too_short += 1
    if too_short:
        log.info("%d texts are too short, and are left out.", too_short)


def _task(document: Document, plan: GeneratePlan) -> _Task | None:
    """An opening that serves as the prompt is in neither response, so the two share no words by design."""
    instructed = plan.mode == "instruction"
    human = [] if plan.prompts else canonicalise(document.text).text.split()
    own = document.text if plan.prompts else str(document.fields.get("prompt") or "") if instructed else ""
    prompt = ask = own.strip()
    if not prompt:
        prompt, human = " ".join(human[:_OPENING_WORDS]), human[_OPENING_WORDS:]
        ask = f"Continue this text, without repeating it:\n\n{prompt}" if instructed else prompt
    words = plan.max_words if plan.prompts else min(plan.max_words, len(human))
    if not prompt or words < FEWEST_WORDS:
        return None
    request = f"{ask}\n\nWrite about {words} words of prose." if instructed else ask
    return _Task(document, prompt, request, human[:words], words)


def _row(task: _Task, reply: str) -> dict[str, Any] | None:
    """Both texts are canonical, and cut to the shorter one's length."""
    machine = canonicalise(reply).text.removeprefix(task.prompt).split()[: task.words]
    if len(machine) < FEWEST_WORDS:
        return None
    if task.human:
        texts = {"human": " ".join(task.human[: len(machine)]), "machine": " ".join(machine)}
    else:
        texts = {"text": " ".join(machine), "label": "machine"}
    domain = {"domain": str(value)} if (value := task.document.fields.get("domain")) else {}
    return {"id": task.document.id, "prompt": task.prompt, **texts, **domain}


def _resume(out: Path, signature: str) -> set[str]:
    """The inputs that `out` already covers. A last line that a stopped run left unfinished is removed."""
    if not out.exists():
        return set()
    done, whole = set(), 0
    with out.open("r+b") as stream:
        for line in stream:
            try:
                row = orjson.loads(line)
            except orjson.JSONDecodeError:
                if not line.endswith(b"\n") and line.startswith(b'{"id":"'[: len(line)]):
                    break
                row = None
            if not isinstance(row, dict) or row.get("signature") != signature:
                raise UsageError(f"{out} was not written with these settings: choose another --out.")
            if line.endswith(b"\n"):
                done.add(row["input"])
                whole += len(line)
        stream.truncate(whole)
    if done:
        log.info("Resuming: %s already holds %d texts.", out, len(done))
    return done
