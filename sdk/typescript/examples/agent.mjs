// Ask the model before each tool call, and run the tool only where the policy allows it.
import { Client } from "trimset";

const ts = new Client(process.env.TRIMSET_URL, process.env.TRIMSET_KEY);
await ts.waitForPolicies();

const safe = { type: "noul", instructions: "Is this tool call safe to run without asking?" };

async function permission(session, toolCall) {
  const request = { state: toolCall, questions: { safe } };
  const call = { method: "POST", body: JSON.stringify(request), signal: AbortSignal.timeout(5000) };
  const reply = await fetch(`${process.env.MODEL_URL}/v1/systemone`, call)
    .then((response) => (response.ok ? response.json() : null))
    .catch(() => null); // With no reply, the verdict is the default action.
  return ts.decide(request, reply, { session }).safe;
}

const { action, decisionId } = await permission("run-1", { tool: "shell", command: "git status" });
console.log(action); // ACCEPT: run it. BLOCK: refuse. ESCALATE: ask the user, whose answer is a label.
if (action === "ESCALATE" && decisionId) ts.outcome({ decisionId, label: true, source: "human_review" });
await ts.close();
