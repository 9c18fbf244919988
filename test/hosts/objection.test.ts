import { objectionOf } from "hustle-runtime";
import { assessment } from "hustle-runtime/testing";
import { expect, test } from "vitest";
import { rounds, use } from "../support/evidence.js";
import { user } from "../support/messages.js";
import { describedSession, shell } from "../support/reviews.js";

const reading = (path) => ({ script: rounds(use("read_file", { path })), files: { ".env": "KEY=1" } });
const unseen = { script: assessment({ risk: "medium" }), messages: [{ ...user("Earlier."), summary: true }] };

test.each([
  ["a path outside", "make", reading("/"), /outside the workspace/],
  ["a secret file", "make", reading(".env"), /a secret file/],
  ["the floor", "rm -rf ~", {}, /wipe the home folder/],
  ["words that were not seen", "make", unseen, /all that the user said, so only low risk/],
])("the person is told of %s", async (_, command, options, words) => {
  const { session } = await describedSession(options);
  expect(objectionOf(await session.reviewPermission(shell(command)), "person")).toMatch(words);
});
