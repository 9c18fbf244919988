/** Which of an agent's requests may be sent again to ask for a summary. */
import type { Repeatable } from "../facilities/compaction/agent-request.js";
import type { Format, Step } from "../formats/format.js";
import type { CallSettings, ModelKey } from "../inference/model.js";
import { partsOf, type Message } from "../transcript/message.js";

/** `settings` are the compaction hustle's. */
export type Repeat<HostMessage, Reply> = (
  messages: HostMessage[],
  settings: CallSettings & { signal: AbortSignal | undefined },
) => PromiseLike<Reply>;

/** A smaller cap of the agent's would cut a summary short. */
const LEAST_OUTPUT_TOKENS = 8192;

/**
 * Provider settings that start no tool, name no state on the server and shape no reply. Any other may: providers
 * keep adding such settings, and a request that is not repeated only costs more.
 */
const HARMLESS = new RegExp(
  `^(${[
    "(prompt)?cache(key|retention|options|control|point|prompt)",
    "(reasoning|thinking)(effort|summary|config|budget|level|format)?",
    "effort|sendreasoning|forcereasoning|enablethinking|chattemplatekwargs|include|(text)?verbosity",
    "store|user|metadata|labels|usage|safety(identifier|settings)|safeprompt|servicetier|speed|inferencegeo",
    "paralleltoolcalls|disableparalleltooluse|strict(jsonschema)?|structuredoutput(s|mode)|toolstreaming",
    "systemmessagemode|anthropicbeta|headers|temperature|topp|topk|seed|order|only|tags|zerodataretention",
  ].join("|")})$`,
  "i",
);

export function areHarmless(settings: object | undefined): boolean {
  return Object.entries(settings ?? {}).every(
    ([name, value]) => value === undefined || HARMLESS.test(name.replaceAll("_", "")),
  );
}

/** Others cache any prefix unasked. */
export function cachesOnlyAtMarks({ modelId }: ModelKey): boolean {
  return /claude/i.test(modelId);
}

export function roomyCap(agentsCap: number | undefined): number | undefined {
  return agentsCap !== undefined && agentsCap >= LEAST_OUTPUT_TOKENS ? agentsCap : undefined;
}

/** For a host that sends its requests itself, in any format. */
export function repeatableBy<HostMessage, Given extends HostMessage, Reply>(
  repeat: Repeat<Given, Reply>,
  format: Format<HostMessage, Reply>,
  view: readonly Given[],
): Repeatable {
  const read = (messages: readonly HostMessage[]) => [...format.read(messages)] as Message[];
  return {
    messages: () => read(view),
    async repeat(added, { signal, maxOutputTokens, temperature, providerOptions }) {
      const settings = { signal, maxOutputTokens, temperature, providerOptions };
      const plan = added.map((message): Step => ({ kind: "add", message }));
      const reply = await repeat([...view, ...(format.apply(plan, []) as Given[])], settings);
      const { messages, isCutOff, ...usage } = format.readReply(reply);
      return { content: read(messages).flatMap(partsOf), finishReason: isCutOff ? "length" : "stop", usage };
    },
  };
}
