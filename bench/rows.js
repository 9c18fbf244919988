// The table's rows. Each is compared with the fastest of its `peers`; `floor` is shown beside them as the limit.
// The target is twice that peer's throughput on the durable rows.
const jobs = [
  ["compact", "Compact, in memory", { job: "compact", durable: false }],
  ["compact-durable", "Compact, durable", { job: "compact", durable: true }],
  ["review", "Review, in memory", { job: "review", durable: false }],
  ["review-durable", "Review, durable", { job: "review", durable: true }],
];

export const rows = [
  ...jobs.map(([name, title, options]) => ({
    name,
    title: `${title}, 64 sessions`,
    measure: ["throughput", options],
    unit: "/s",
    limit: "floor",
  })),
  ...jobs.map(([name, title, options]) => ({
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
