"""Call the model through the gateway, and report the truth when it is known."""

import json
import os
from urllib.request import Request, urlopen

import trimset

url, key = os.environ["TRIMSET_URL"], os.environ["TRIMSET_KEY"]
call = {"state": "Refund order 7", "questions": {"fraud": {"type": "noul", "instructions": "Is this fraud?"}}}
headers = {"X-Trimset-Key": key, "X-Trimset-External-Ref": "refund-7", "Content-Type": "application/json"}

with urlopen(Request(f"{url}/v1/systemone", json.dumps(call).encode(), headers)) as response:
    verdicts = trimset.verdicts(response)
print(verdicts[0].action if verdicts else "ESCALATE")

with trimset.Client(url, key) as ts:  # Days later, perhaps in another program.
    ts.outcome(external_ref="refund-7", question="fraud", label=False)
