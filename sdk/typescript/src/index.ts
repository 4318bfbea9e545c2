export { Client } from "./client.js";
export type {
  ClientOptions,
  DecisionRecord,
  ExchangeOptions,
  Format,
  GateOptions,
  InstrumentOptions,
  Label,
  Outcome,
} from "./options.js";
export { type Action, type Verdict, verdicts } from "./verdict.js";
