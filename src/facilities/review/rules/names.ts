/** A list that is written as words, so that a table of them stays short. */
export function names(list = ""): ReadonlySet<string> {
  return new Set(list.match(/\S+/g));
}
