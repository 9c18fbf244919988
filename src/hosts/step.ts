/** One model call of a host's: plan it, send it, send it again if it overflows, and store what comes back. */
import type { Repeatable } from "../facilities/compaction/agent-request.js";
import type { Format, Step } from "../formats/format.js";
import { readUsage } from "../inference/usage.js";
import { paced } from "../support/async.js";
import type { Call } from "../supervisor/call.js";
import type { Message } from "../transcript/message.js";
import { isStream, listen } from "./streams.js";

export interface Sending<Given, Result> {
  readonly history: readonly Given[];
  /** The history, as `readInTurns` gave it. */
  readonly messages: readonly Message[];
  readonly request: (view: Given[]) => Result | PromiseLike<Result>;
  readonly signal: AbortSignal | undefined;
  readonly repeatable: ((view: Given[]) => Repeatable | undefined) | undefined;
  readonly onReply?: (reply: readonly Message[]) => void;
}

export async function takeStep<HostMessage, Reply, Given extends HostMessage, Result>(
  call: Call,
  format: Format<HostMessage, Reply>,
  sending: Sending<Given, Result>,
): Promise<Result> {
  const { history, messages, signal } = sending;
  const { events } = format;
  let view: Given[] = [];

  async function onReply(reply: Reply): Promise<void> {
    const { messages: said, ...usage } = format.readReply(reply);
    const added = await readInTurns(format, said);
    call.reportInputTokens(usage.inputTokens);
    call.answered(sending.repeatable?.(view), readUsage(usage));
    sending.onReply?.(added);
    if (added.length > 0) await call.storeUnlessOvertaken([...messages, ...added]);
  }

  async function send(plan: Step[]): Promise<Result> {
    view = format.apply(plan, history) as Given[];
    const result = await sending.request([...view]);
    if (!events || !isStream(result)) return result;
    const isOverflow = (error: unknown) => call.isOverflow(error);
    const onLateOverflow = () => call.shrink(signal);
    return (await listen(result, { events, isOverflow, onLateOverflow, onReply })) as Result;
  }

  const plan = await call.plan(messages, signal);
  const result = await call.retrying(() => send(plan), send, signal);
  if (!events || !isStream(result)) await onReply(result as unknown as Reply);
  return result;
}

/** Gives way to the event loop on the way. The messages are checked later, as they are stored. */
export async function readInTurns<HostMessage, Reply>(
  format: Format<HostMessage, Reply>,
  history: readonly HostMessage[],
): Promise<Message[]> {
  const messages: Message[] = [];
  const pace = paced();
  for (const message of format.read(history)) {
    messages.push(message as Message);
    if (pace.isDue()) await pace.breathe();
  }
  return messages;
}
