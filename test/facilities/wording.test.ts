import { titleHustle } from "hustle-runtime";
import { expect, test } from "vitest";
import { assistant, prose, user } from "../support/messages.js";
import { testSession } from "../support/rig.js";

test.each([
  ["the café closed", "cafe"],
  ["the cafe closed", "café"],
  ["ＺＥＢＲＡ", "zebra"],
  ["it migrated", "migrations"],
  ["two policies", "policy"],
  ["it was running", "runs"],
  ["an own goal", "own"],
  ["打开数据库", "数据"],
])("recall's excerpt shows %s when asked for %s", async (words, query) => {
  const text = `数字根据 ${prose(1500)} ${words} ${prose(400)}`;
  const { loop } = await testSession({ messages: [assistant(text)] });
  expect((await loop.recall({ query }))[0].excerpt).toContain(words);
});

test.each([
  ['Rename "parser"', 'Rename "parser"'],
  ["`npm test` hangs", "`npm test` hangs"],
  ['"Rename `parser`."', "Rename `parser`"],
  ["#412 login bug", "#412 login bug"],
  ['## **"Login fix".**', "Login fix"],
  ["«Correction du login»", "Correction du login"],
])("the title %s loses only what is around it", async (script, title) => {
  const { session } = await testSession({ script, hustles: [titleHustle()], messages: [user("Help.")] });
  await session.idle();
  expect(session.title).toBe(title);
});
