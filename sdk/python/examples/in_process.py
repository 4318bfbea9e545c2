"""Gate a model that runs inside the program. No call waits for the gateway."""

import os

import trimset

ts = trimset.Client(os.environ["TRIMSET_URL"], os.environ["TRIMSET_KEY"], default_model="synthetic-1")
ts.wait_for_policies()


def fraud_probability(text: str) -> float:
    return 0.97 if "gift card" in text else 0.02  # Your model goes here.


state, question = "Refund order 7", {"type": "noul", "instructions": "Is this fraud?"}
p = fraud_probability(state)
verdict = ts.gate("fraud", p=p, question_def=question)
print(verdict.action)

request, reply = {"state": state, "questions": {"fraud": question}}, {"answers": {"fraud": {"noul": p}}}
ts.log_exchange(request, reply, gates={"fraud": verdict}, external_ref="refund-7")
