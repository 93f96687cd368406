"""Statistics that follow from a number, so that any process can tell whether it read the right ones."""

import numpy as np

from hapda_cli.records import Signature, digest

SIGNATURE = Signature("model", {"model": "made-up", "dtype": "float32"})


def stats(number):
    tokens = np.arange(1 + number % 23)
    return {
        "end": (4 * tokens + 3).astype(np.int32),
        "logprob": (-(tokens * 7 + number) / 64).astype(np.float32),
        "rank": (1 + (tokens + number) % 11).astype(np.int32),
    }


def rows(numbers):
    return {digest(str(number)): stats(number) for number in numbers}


def fill(cache, count, a_file=10):
    for start in range(0, count, a_file):
        cache.write(SIGNATURE, rows(range(start, start + a_file)))


def held(cache, numbers, signature=SIGNATURE):
    """Which of the numbers the cache holds. Whatever it gives must be exactly right."""
    [found] = cache.read([signature], [digest(str(number)) for number in numbers])
    present = [number for number in numbers if digest(str(number)) in found]
    for key, expected in rows(present).items():
        assert _exactly(found[key]) == _exactly(expected)
    return present


def _exactly(columns):
    return {name: (values.dtype, values.tobytes()) for name, values in columns.items()}


def files(cache):
    return sorted(cache.root.glob("*/*.parquet"))
