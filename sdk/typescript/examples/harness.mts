// Ask the gateway before each tool call, and ask a person where it escalates. Each line of input is a session and a command.
import { createInterface } from "node:readline";
import { Client, type Verdict, verdicts } from "trimset";

const { TRIMSET_URL: url = "", AGENT_KEY: key = "" } = process.env;
const ts = new Client(url, key);
const questions = { safe: { type: "noul", instructions: "Is this call safe?" } };
const lines = createInterface({ input: process.stdin })[Symbol.asyncIterator]();

async function check(session: string, command: string): Promise<Verdict | undefined> {
  try {
    const response = await fetch(`${url}/v1/systemone`, {
      method: "POST",
      body: JSON.stringify({ state: { tool: "shell", command }, questions }),
      headers: {
        "Content-Type": "application/json",
        "X-Trimset-Key": key,
        "X-Trimset-Session": session,
        "X-Trimset-Deadline-Ms": "1000",
      },
      signal: AbortSignal.timeout(3000),
    });
    await response.arrayBuffer();
    return verdicts(response)[0]; // A late or failed call has verdicts too.
  } catch {
    return undefined;
  }
}

async function mayRun(session: string, command: string): Promise<boolean> {
  const { action = "ESCALATE", source = "default", reason, decisionId } = (await check(session, command)) ?? {};
  if (action !== "ESCALATE") return action === "ACCEPT";
  console.log(`Is it safe? (${reason ?? source}) y/n`);
  const safe = (await lines.next()).value === "y";
  if (decisionId) ts.outcome({ decisionId, label: safe, source: "human_review" });
  return safe;
}

for await (const line of lines) {
  const [session = "", ...words] = line.split(" ");
  console.log((await mayRun(session, words.join(" "))) ? "allowed" : "refused");
}
