"""Print the microseconds that Client.gate takes: python3 -m tests.bench"""

import functools
import json
import statistics
import timeit

import trimset

from .stand_in import VECTORS, StandIn

CALLS = 20_000

client = trimset.Client(StandIn().url, "tsi_bench")
assert client.wait_for_policies()
for case in json.loads((VECTORS / "gate.json").read_bytes())["cases"]:
    if case["name"] in ("outside the audit sample", "temperature over options", "a family gates a new list"):
        given = {name: case["call"][name] for name in ("probabilities", "model_served", "question_def")}
        gate = functools.partial(client.gate, case["call"]["question"], **given)
        assert gate().source != "default"
        print(f"{statistics.median(timeit.repeat(gate, number=CALLS, repeat=7)) / CALLS * 1e6:6.2f} µs  {case['name']}")
