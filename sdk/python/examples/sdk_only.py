"""Call the model directly, gate its answer in process, and log the call in the background."""

import json
import os
from urllib.request import urlopen

import trimset

ts = trimset.Client(os.environ["TRIMSET_URL"], os.environ["TRIMSET_KEY"])
ts.wait_for_policies()

request = {"state": "Refund order 7", "questions": {"fraud": {"type": "noul", "instructions": "Is this fraud?"}}}
with urlopen(f"{os.environ['MODEL_URL']}/v1/systemone", json.dumps(request).encode()) as response:
    reply = json.load(response)

verdict = ts.decide(request, reply, external_ref="refund-7")["fraud"]
print(verdict.action)
