import OpenAI from "openai";
import { obey, order } from "./driver.mjs";

const client = new OpenAI({ baseURL: order.baseURL, apiKey: order.key, defaultHeaders: order.headers });

const choices = [{ value: "billing", description: "Payments" }, { value: "tech" }];
const questions = [
  { type: "choice", name: "team", instructions: "Which team?", choices },
  { type: "predicate", instructions: "Is it urgent?" }, // A name is optional.
  { type: "score", name: "anger", instructions: "How angry?", levels: [{ label: "calm" }, { label: "furious" }] },
];

await obey({
  ask: () => client.decisions.create({ model: "gpt-6-luna", input: order.state, questions }).withResponse(),
  models: async () => ({ data: (await client.models.list()).data }),
  unrelayed: () => client.files.list(),
});
