import json

from tests import tiny


def write_jsonl(path, records):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def write_pairs(path, seeds, *extra):
    records = [{"id": seed, "human": tiny.human(seed), "machine": tiny.machine(seed)} for seed in seeds]
    return write_jsonl(path, [*records, *extra])
