"""Makes one call of the SDK for each line of JSON that it reads, for the tests in bench/e2e."""

import json
import sys

import trimset

client = trimset.Client(sys.argv[1], sys.argv[2], poll_interval=0.1, flush_interval=0.1)


def exchange(request, response, **rest):
    answers, model = response["answers"].items(), response["model"]
    gates = {name: client.gate(name, answer=answer, model_served=model) for name, answer in answers}
    ids = client.log_exchange(request, response, gates=gates, **rest)
    return {"verdicts": {name: verdict._asdict() for name, verdict in gates.items()}, "ids": ids}


operations = {
    "wait": lambda: {"ok": client.wait_for_policies(30)},
    "exchange": exchange,
    "gate": lambda **call: {"verdict": client.gate(**call)._asdict()},
    "outcome": lambda **outcome: {"id": client.outcome(**outcome)},
    "flush": lambda: {"ok": client.flush(60), "dropped": client.dropped},
}
for line in sys.stdin:
    arguments = json.loads(line)
    print(json.dumps(operations[arguments.pop("op")](**arguments)), flush=True)
