"""Map the public benchmarks' own column names onto domain, generator, attack and group."""

import re
from collections.abc import Mapping
from typing import Any

_MAGE_SOURCE = re.compile(r"(.+?)_(?:human|machine_[a-z]+_(.+)|(gpt4))(?:_para)?")
_DETECTRL_DOMAINS = ("abstract", "document", "story", "content")
_USUAL = ("domain", "generator", "attack", "kind", "source", "prompt")


def common_fields(record: Mapping[str, Any]) -> dict[str, Any]:
    """`record` is keyed by plain column names. Its own `domain` and the like always win."""
    fields: dict[str, Any] = {}
    if "model" in record:  # RAID, SemEval, COLING, M4
        fields = {"generator": record["model"], "domain": record.get("sub_source") or record.get("source")}
    elif "question" in record and "source" in record:  # HC3
        fields = {"generator": "chatgpt", "domain": record["source"], "prompt": record["question"]}
    elif "data_type" in record:  # DetectRL names a model even on human rows
        kind = "domain" if record["data_type"] in _DETECTRL_DOMAINS else "attack"
        generator = "human" if record.get("label") == "human" else record.get("llm_type")
        fields = {"generator": generator, kind: record["data_type"]}
    elif "src" in record and (mage := _MAGE_SOURCE.fullmatch(str(record["src"])[:200])):
        fields = {"domain": mage[1], "generator": mage[2] or mage[3] or "human"}
    fields.update((name, record[name]) for name in _USUAL if name in record)
    return {name: value for name, value in fields.items() if value is not None}


def group_of(record: Mapping[str, Any], identifier: str) -> str | None:
    """What ties an unpaired record to others from the same human text or prompt."""
    if "generation" in record and record.get("source_id"):
        return str(record["source_id"])
    # An excerpt's id reads source/document/variant/excerpt.
    if {"label", "generator", "source"} <= record.keys() and identifier.count("/") == 3:
        return identifier.rsplit("/", 2)[0]
    return None
