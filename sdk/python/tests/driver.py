"""Makes one call of the SDK for each line of JSON that it reads, for the tests in bench/e2e."""

import datetime
import decimal
import json
import sys

import trimset

client = trimset.Client(sys.argv[1], sys.argv[2], poll_interval=0.1, flush_interval=0.1)


def exchange(request, response, **rest):
    answers, model = response["answers"].items(), response["model"]
    gates = {name: client.gate(name, answer=answer, model_served=model) for name, answer in answers}
    ids = client.log_exchange(request, response, gates=gates, **rest)
    return {"verdicts": {name: verdict._asdict() for name, verdict in gates.items()}, "ids": ids}


def decide(**call):
    return {"verdicts": {name: verdict._asdict() for name, verdict in client.decide(**call).items()}}


def instrumented(request, response, question, session, odd_state=False):
    if odd_state:
        request["state"] = {"due": datetime.date(2026, 1, 2), "amount": decimal.Decimal("1.50")}
    reply = client.instrument(lambda request: response, session=session)(request)
    return {"verdict": client.gate(question, answer=reply["answers"][question])._asdict()}


def outcomes(count=1, **outcome):
    for _ in range(count):
        client.outcome(**outcome)
    return {}


operations = {
    "wait": lambda: {"ok": client.wait_for_policies(30)},
    "exchange": exchange,
    "decide": decide,
    "instrumented": instrumented,
    "outcomes": outcomes,
    "gate": lambda **call: {"verdict": client.gate(**call)._asdict()},
    "flush": lambda: {"ok": client.flush(60), "dropped": client.dropped},
}
for line in sys.stdin:
    arguments = json.loads(line)
    print(json.dumps(operations[arguments.pop("op")](**arguments)), flush=True)
