"""Gate a model that runs inside the program. No call waits for the gateway."""

import os

import trimset

ts = trimset.Client(os.environ["TRIMSET_URL"], os.environ["TRIMSET_KEY"], default_model="synthetic-1")
ts.wait_for_policies()


def fraud_probability(text: str) -> float:
    return 0.97 if "gift card" in text else 0.02  # Your model goes here.


state = "Refund order 7"
request = {"state": state, "questions": {"fraud": {"type": "noul", "instructions": "Is this fraud?"}}}
reply = {"answers": {"fraud": {"noul": fraud_probability(state)}}}
print(ts.decide(request, reply)["fraud"].action)
