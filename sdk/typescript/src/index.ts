export { Client } from "./client.js";
export type {
  ClientOptions,
  DecideOptions,
  DecisionRecord,
  ExchangeOptions,
  Format,
  GateOptions,
  InstrumentOptions,
  Label,
  Outcome,
  Parts,
  PerCall,
} from "./options.js";
export { type Action, type Verdict, verdicts } from "./verdict.js";
