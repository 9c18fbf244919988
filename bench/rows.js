// The table's rows. Each is compared with the fastest of its `peers`; `floor` is shown beside them as the limit.
// The target is twice that peer's throughput on the durable rows.
const jobs = [
  { name: "compact", title: "Compact, in memory", options: { job: "compact", durable: false } },
  { name: "compact-durable", title: "Compact, durable", options: { job: "compact", durable: true } },
  { name: "review", title: "Review, in memory", options: { job: "review", durable: false } },
  { name: "review-durable", title: "Review, durable", options: { job: "review", durable: true } },
];

export const rows = [
  ...jobs.map(({ name, title, options }) => ({
    name,
    title: `${title}, 64 sessions`,
    measure: ["throughput", options],
    unit: "/s",
    limit: "floor",
  })),
  ...jobs.map(({ name, title, options }) => ({
    name: `${name}-one`,
    title: `${title}, one session`,
    measure: ["latency", options],
    unit: "ms",
  })),
  {
    name: "stall-one",
    title: "Host delay p99, one session",
    measure: ["stall", { sessions: 1 }],
    unit: "ms",
  },
  { name: "stall", title: "Host delay p99, 64 sessions", measure: ["stall", { sessions: 64 }], unit: "ms" },
  {
    name: "crowd",
    title: "5,000 reviews, 1 s model: time",
    measure: ["crowd"],
    figure: "seconds",
    unit: "s",
  },
  {
    name: "crowd",
    title: "5,000 reviews, 1 s model: peak memory",
    measure: ["crowd"],
    figure: "megabytes",
    unit: "MB",
  },
  {
    name: "shutdown",
    title: "Shut down 10,000 busy sessions",
    measure: ["shutdown"],
    unit: "ms",
    peers: ["xstate"],
  },
].map((row) => ({ peers: ["ai", "langchain"], figure: "value", repeats: 3, ...row }));
