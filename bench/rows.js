// The table's rows and their targets. `advantage` is how many times better we are than the peer.
const others = ["langchain", "floor"];
const atLeast = (times) => ({ target: `≥ ${times}×`, isMet: ({ advantage }) => advantage >= times });
const atMost = (limit, unit) => ({ target: `≤ ${limit} ${unit}`, isMet: ({ ours }) => ours <= limit });

const throughput = (name, title, job, durable, times) => ({
  name,
  title: `${title}, 64 sessions`,
  measure: ["throughput", { job, durable }],
  unit: "/s",
  others,
  ...atLeast(times),
});

const latency = (name, title, job, durable) => ({
  name: `${name}-one`,
  title: `${title}, one session`,
  measure: ["latency", { job, durable }],
  unit: "ms",
  ...atLeast(durable ? 0.5 : 1),
});

const jobs = [
  ["compact", "Compact, in memory", "compact", false, 2],
  ["compact-durable", "Compact, durable", "compact", true, 3],
  ["review", "Review, in memory", "review", false, 2],
  ["review-durable", "Review, durable", "review", true, 2],
];

export const rows = [
  ...jobs.map((job) => throughput(...job)),
  ...jobs.map((job) => latency(...job)),
  {
    name: "stall-one",
    title: "Host delay p99, one session",
    measure: ["stall", { sessions: 1 }],
    unit: "ms",
    ...atLeast(10),
  },
  {
    name: "stall",
    title: "Host delay p99, 64 sessions",
    measure: ["stall", { sessions: 64 }],
    unit: "ms",
    ...atLeast(100),
  },
  {
    name: "crowd",
    title: "5,000 reviews, 1 s model: time",
    measure: ["crowd"],
    figure: "seconds",
    unit: "s",
    ...atMost(3.9, "s"),
  },
  {
    name: "crowd",
    title: "5,000 reviews, 1 s model: peak memory",
    measure: ["crowd"],
    figure: "megabytes",
    unit: "MB",
    ...atMost(400, "MB"),
  },
  {
    name: "idle",
    title: "Heap per idle session",
    measure: ["idle"],
    unit: "kB",
    others: ["xstate"],
    ...atMost(3, "kB"),
  },
  {
    name: "shutdown",
    title: "Shut down 10,000 busy sessions",
    measure: ["shutdown"],
    unit: "ms",
    peer: "xstate",
    ...atLeast(1),
  },
  { name: "import", title: "Import", measure: ["load"], unit: "ms", repeats: 9, ...atLeast(1.43) },
].map((row) => ({ peer: "ai", others: [], figure: "value", repeats: 3, ...row }));
