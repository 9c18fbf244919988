// Leaves one run in flight, then appends numbered messages and prints each count that is acknowledged.
import { defineRig, permissionReviewHustle, sqliteStore } from "hustle-runtime";
import { scriptedModel } from "hustle-runtime/testing";

// Once a slow reader has let the pipe fill, `writeSync` would throw, and `console.log` would lose lines on exit.
const print = (line) => new Promise((resolve) => process.stdout.write(`${line}\n`, resolve));

let onModelCall;
const modelCalled = new Promise((resolve) => (onModelCall = resolve));
const model = scriptedModel(() => new Promise(() => onModelCall()));
const rig = defineRig({
  loops: [{ name: "assistant", model, contextWindow: 100_000 }],
  store: sqliteStore(process.argv[2]),
  hustles: [permissionReviewHustle()],
});
const session = await rig.openSession({ id: "s" });
void session.reviewPermission({ toolName: "bash", input: "ls" });
await modelCalled;

const loop = session.loop();
try {
  for (let count = loop.messages.length, last = count + 100_000; count < last;) {
    await loop.append([{ role: "assistant", content: `${count} ${"x".repeat(5000)}` }]);
    await print(++count);
  }
} catch (error) {
  await print(`${error.reason} ${error.message}`);
}
process.exit();
