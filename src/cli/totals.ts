import { nameOfModel } from "../inference/model.js";
import type { UsageTotal } from "../journal/usage-totals.js";
import type { Columns } from "./text.js";

export const TOTAL_COLUMNS: Columns<UsageTotal> = {
  Hustle: (total) => total.hustle,
  Model: ({ model }) => model && nameOfModel(model),
  Runs: (total) => total.runs,
  Failed: (total) => total.failed,
  Unmetered: (total) => total.unmetered,
  "Tokens in": (total) => total.inputTokens,
  "Tokens out": (total) => total.outputTokens,
};
