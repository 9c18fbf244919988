import { startServer } from "./server.js";

export default async function setup(project) {
  const { HUSTLE_LIVE_URL: url, HUSTLE_LIVE_MODEL: model } = process.env;
  if (!url !== !model) throw new Error("Set both HUSTLE_LIVE_URL and HUSTLE_LIVE_MODEL, or neither");
  const { stop, ...server } = url ? { url, model } : await startServer();
  project.provide("server", server);
  return stop;
}
