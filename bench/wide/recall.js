import { openSession } from "./rigs.js";

const query = "the build fails in a test";
const searching = (name, messages, warm) => ({
  name,
  size: 2000,
  unit: "messages",
  async prepare(count) {
    const { session, loop } = await openSession();
    await loop.append(messages(count));
    await session.compact();
    if (warm) await loop.recall({ query });
    return () => loop.recall({ query });
  },
});

export const recallCases = (messages) => [
  searching("recall, the first search", messages, false),
  searching("recall, a later search", messages, true),
];
