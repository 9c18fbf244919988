/** What `work` returns, or nothing if it throws. For a failure whose cause makes no difference. */
export function attempt<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}
