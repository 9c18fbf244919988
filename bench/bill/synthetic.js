// A session of operations work, unlike the recorded ones: few and long requests, calls in parallel, large
// results, commands that change things, and tools that nobody has described.
const TURNS = 14;
const WORDS =
  `account alert backlog batch billing cache cluster column customer deadline deploy error export failed
  gateway index invoice latency ledger migration missing order partition payment queue refund region replica report
  request retry rollback schema service shard slow staging table tenant timeout token upstream worker`.split(
    /\s+/,
  );

export function syntheticTranscript(seed) {
  let state = seed;
  const below = (limit) =>
    Math.floor(((state = (Math.imul(state, 1664525) + 1013904223) >>> 0) / 2 ** 32) * limit);
  const pick = (choices) => choices[below(choices.length)];
  const times = (least, most, make) => Array.from({ length: least + below(most - least + 1) }, make);
  const word = () => pick(WORDS);
  const words = (least, most) => times(least, most, word).join(" ");
  const lines = (least, most) => times(least, most, () => `${below(1e6)} ${words(4, 12)}`).join("\n");
  const file = () => `services/${word()}/${word()}.${pick(["py", "sql", "yaml"])}`;

  const commands = [
    () => `grep -rn ${word()} services | head -50`,
    () => `tail -n 200 ${file()}`,
    () => `kubectl -n staging rollout restart deployment/${word()}`,
    () => `python scripts/${word()}.py --tenant ${below(1000)}`,
    () => `pytest -q services/${word()}`,
    () => `git commit -am "${words(3, 6)}"`,
  ];
  const bash = () => ["bash", { command: pick(commands)() }, lines(2, 80)];
  const actions = [
    bash,
    bash,
    () => ["read", { path: file() }, lines(40, 300)],
    () => ["write", { path: file(), content: lines(5, 60) }, "Written."],
    () => ["sql", { query: `select ${word()}, count(*) from ${word()} group by 1` }, lines(5, 150)],
    () => ["update_ticket", { id: below(1e4), comment: words(20, 60) }, "Updated."],
  ];

  let ids = 0;
  function step() {
    const made = times(1, 4, () => [`call_${ids++}`, ...pick(actions)()]);
    const calls = made.map(([toolCallId, toolName, input]) => ({
      type: "tool-call",
      toolCallId,
      toolName,
      input,
    }));
    const results = made.map(([toolCallId, toolName, , value]) => ({
      type: "tool-result",
      toolCallId,
      toolName,
      output: { type: "text", value },
    }));
    return [
      { role: "assistant", content: [{ type: "text", text: words(5, 30) }, ...calls] },
      { role: "tool", content: results },
    ];
  }

  return times(TURNS, TURNS, () => [
    { role: "user", content: `${words(40, 200)}\n\n${lines(0, 30)}`.trim() },
    ...times(3, 12, step).flat(),
    { role: "assistant", content: words(40, 150) },
  ]).flat();
}
