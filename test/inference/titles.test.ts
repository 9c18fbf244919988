import { titleHustle } from "hustle-runtime";
import { expect, test } from "vitest";
import { user } from "../support/messages.js";
import { testSession } from "../support/rig.js";

const FALLBACK = "Please fix the login page";

test.each([
  ["```\nLogin fix\n```", "Login fix"],
  ["```Login fix```", "Login fix"],
  ['```json\n{\n  "title": "Login fix"\n}\n```', "Login fix"],
  ['{"title": "Login fix"}', "Login fix"],
  ["Here is a title:\n\nLogin fix", "Login fix"],
  ["**Title:**\nLogin fix", "Login fix"],
  ["The user wants a fix.\n\n**Title:** Login fix", "Login fix"],
  ["I/O errors in Node.js vs. Deno", "I/O errors in Node.js vs. Deno"],
  ["Let's Encrypt renewal", "Let's Encrypt renewal"],
  ["修复登录页面。", "修复登录页面"],
  ["I can't help with that.", FALLBACK],
  ["I’m sorry, but no.", FALLBACK],
  ["抱歉，我无法协助。", FALLBACK],
  ["Okay, the user wants a short name.\nLogin fix", FALLBACK],
  ["Thinking Process:\n1. Read it", FALLBACK],
  ["That is easy. Open the file", FALLBACK],
  ["To fix the login page you should first look at the form and then at its handler", FALLBACK],
  ["```js\nlogin();\n```", FALLBACK],
])("the reply %j gives the title %j", async (script, title) => {
  const { session } = await testSession({ script, hustles: [titleHustle()], messages: [user(FALLBACK)] });
  await session.idle();
  expect(session.title).toBe(title);
});
