// Ask the model before each tool call, and run the tool only where the policy allows it.
import { Client } from "trimset";

const ts = new Client(process.env.TRIMSET_URL, process.env.TRIMSET_KEY, { defaults: { safe: "ESCALATE" } });
await ts.waitForPolicies();

const safe = { type: "noul", instructions: "Is this tool call safe to run without asking?" };

async function permission(toolCall) {
  const request = { state: toolCall, questions: { safe } };
  const response = await fetch(`${process.env.MODEL_URL}/v1/systemone`, {
    method: "POST",
    body: JSON.stringify(request),
  });
  const reply = await response.json();
  const verdict = ts.gate("safe", { answer: reply.answers?.safe, modelServed: reply.model, questionDef: safe });
  ts.logExchange(request, reply, { gates: { safe: verdict } });
  return verdict;
}

const { action, decisionId } = await permission({ tool: "shell", command: "git status" });
console.log(action); // ACCEPT: run it. BLOCK: refuse. ESCALATE: ask the user, whose answer is a label.
if (action === "ESCALATE") ts.outcome({ decisionId, label: true, source: "human_review" });
await ts.close();
