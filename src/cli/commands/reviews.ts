import { verdicts, type StoredVerdict } from "../../supervisor/verdicts.js";
import { isObject } from "../../support/data.js";
import { headOf } from "../../transcript/text.js";
import { command, json, owner } from "../command.js";
import { allIfReadable, select, withStore } from "../stores.js";
import { asJson, table, type Columns } from "../text.js";

type Row = StoredVerdict & { sessionId: string };

const COLUMNS: Columns<Row> = {
  Session: (row) => row.sessionId,
  Time: (row) => row.at,
  Tool: (row) => row.toolName,
  Input: ({ input }) => shortened(asText(input), 60),
  Decision: (row) => row.decision,
  Reason: ({ reason, rule, limit, failure }) => [reason, limit ?? rule ?? failure].filter(Boolean).join(": "),
  Assessment: ({ assessment }) => assessment && shortened(`${assessment.risk}: ${assessment.rationale}`, 100),
  Answer: ({ answer }) => answer && answerText(answer),
};

export const reviews = command({
  parameters: ["STORE", "[SESSION]"],
  summary: "Show each verdict, why it was reached, and the person's answer",
  options: { owner, json },
  run: ([location, sessionId], options) =>
    withStore(location!, async (store) => {
      const rows: Row[] = [];
      for await (const { id } of await select(store, sessionId, options.owner)) {
        const found = await allIfReadable(id, verdicts(store, id));
        for (const verdict of found) rows.push({ sessionId: id, ...verdict });
      }
      if (options.json) return asJson(rows);
      return rows.length === 0 ? "No verdicts." : table(rows, COLUMNS);
    }),
});

function answerText({ approved, always }: NonNullable<Row["answer"]>): string {
  if (always) return "always";
  return approved ? "approved" : "refused";
}

/** A lone argument, such as a command, reads best by itself. */
function asText(input: unknown): string {
  const values = isObject(input) ? Object.values(input) : [input];
  return values.length === 1 && typeof values[0] === "string" ? values[0] : JSON.stringify(input);
}

function shortened(text: string, length: number): string {
  return text.length > length ? `${headOf(text, length - 1)}…` : text;
}
