// `npm run live:server`: the live suite's server, until it is interrupted.
import { startServer } from "./server.js";

for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit());
const { url, model } = await startServer(process.argv[2] ?? 8080);
console.log(`Ready. Try: npm start -- --base-url ${url} --model ${model}`);
