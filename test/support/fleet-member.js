// One process of a fleet. It takes sessions over at random, keeps writing through handles that may be stale,
// and prints each outcome. A message holds the position at which its writer believes that it stands.
import { defineRig } from "hustle-runtime";
import { postgresStore } from "hustle-runtime/postgres";

const [url, name, sessionCount] = process.argv.slice(2);
const rig = defineRig({
  loops: [{ name: "assistant", model() {}, contextWindow: 1e6 }],
  store: postgresStore(url),
});
const report = (event) =>
  new Promise((resolve) => process.stdout.write(`${JSON.stringify(event)}\n`, resolve));
const LANES = 10;
const MAX_WRITES_PER_LANE = 5000;

// The lanes of one process use disjoint sessions. Each walks all of its own, starting at a different one.
async function work(lane) {
  const perLane = Number(sessionCount) / LANES;
  for (let step = 0; step < MAX_WRITES_PER_LANE; step++) {
    const id = `s${lane * perLane + ((Number(name) * 37 + step * 13) % perLane)}`;
    try {
      const loop = (await rig.openSession({ id })).loop();
      const content = `${loop.messages.length} from ${name} at ${step}`;
      await loop.append([{ role: "user", content }]);
      await report({ id, content });
    } catch (error) {
      await report({ id, failure: error.reason });
    }
  }
}

await rig.openSession({ id: `first of ${name}` });
await Promise.all(Array.from({ length: LANES }, (_, lane) => work(lane)));
