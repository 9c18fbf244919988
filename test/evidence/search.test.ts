import { expect, test } from "vitest";
import { withinTimeLimit } from "../../dist/evidence/tools/search.js";

test("one stall of the machine is not blamed on the pattern", () => {
  let tries = 0;
  function match() {
    if (++tries === 1) for (;;);
    return "found";
  }
  expect(withinTimeLimit(match)).toBe("found");
});
