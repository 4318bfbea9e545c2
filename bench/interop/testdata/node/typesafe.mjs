import { choice, image, noul, score, TypeSafeClient, withAssets } from "@typesafe-ai/sdk";
import { obey, order } from "./driver.mjs";

const client = new TypeSafeClient({
  baseURL: order.baseURL,
  apiKey: order.key,
  defaultHeaders: order.headers,
});

const questions = {
  team: choice("Which team?", { billing: "Payments", tech: null }),
  urgent: noul("Is it urgent?"),
  anger: score("How angry?", ["calm", "furious"]),
};
const photo = image(Buffer.from("\x89PNG\r\n\x1a\n", "latin1"));

await obey({
  ask: () => client.systemOne({ state: order.state, questions }).withResponse(),
  image: () => client.systemOne({ state: withAssets`${order.state} ${photo}`, questions }).withResponse(),
  models: () => client.models.list().withResponse(),
});
