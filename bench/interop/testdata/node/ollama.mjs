import { Ollama } from "ollama";
import { obey, order } from "./driver.mjs";

const client = new Ollama({
  host: order.baseURL,
  headers: { Authorization: `Bearer ${order.key}`, ...order.headers },
});

const questions = {
  team: { type: "choice", instructions: "Which team?", criteria: { billing: "Payments", tech: null } },
  urgent: { type: "noul", instructions: "Is it urgent?" },
  anger: { type: "score", instructions: "How angry?", criteria: ["calm", "furious"] },
};

await obey({
  ask: async () => ({ data: await client.systemone({ model: "nimble", state: order.state, questions }) }),
  unrelayed: () => client.list(),
});
