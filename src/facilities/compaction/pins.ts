/** The latest call and result of each pinned tool, which stay in the view when the messages around them go. */
import type { History } from "../../conversation/history.js";
import { pinnedParts } from "../../conversation/pins.js";
import type { Pin } from "../../conversation/records.js";
import { estimateMessage } from "../../transcript/tokens.js";
import type { Done } from "./done.js";

const MIN_CLIPPED_TOKENS = 64;

/** Fits them into `room`, the smallest first. A result may be clipped; a call that is too long is let go. */
export function choosePins(
  history: History,
  earlier: readonly Pin[],
  done: readonly Done[],
  toolNames: readonly string[],
  room: number,
): { pins: Pin[]; tokens: number } {
  const candidates = [...earlier, ...done.filter(({ providerExecuted }) => !providerExecuted)];
  const latest = [...new Set(toolNames)].flatMap((name) => {
    const found = candidates.findLast(({ toolName }) => toolName === name);
    if (!found) return [];
    const { toolName, toolCallId, callAt, resultAt } = found;
    const pin = { toolName, toolCallId, callAt, resultAt };
    const sizeAt = (position: number) => estimateMessage(pinnedParts(history.at(position).message, pin));
    return [{ pin, call: sizeAt(callAt), result: sizeAt(resultAt) }];
  });
  latest.sort((a, b) => a.call + a.result - (b.call + b.result));

  const pins: Pin[] = [];
  let tokens = 0;
  for (const [at, { pin, call, result }] of latest.entries()) {
    const left = Math.floor((room - tokens) / (latest.length - at)) - call;
    if (left < Math.min(result, MIN_CLIPPED_TOKENS)) continue;
    pins.push(result <= left ? pin : { ...pin, clipTokens: left - MIN_CLIPPED_TOKENS / 2 });
    tokens += call + Math.min(result, left);
  }
  return { pins: pins.sort((a, b) => a.callAt - b.callAt), tokens };
}
