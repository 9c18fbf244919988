import fc from "fast-check";

export const weighted = (weights) =>
  fc.constantFrom(...Object.entries<number>(weights).flatMap(([value, weight]) => Array(weight).fill(value)));
