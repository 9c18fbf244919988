/** Never run: it shows that each kind of stream keeps its SDK's own type. */
import type Anthropic from "@anthropic-ai/sdk";
import { createHarness, type Session } from "hustle-runtime";
import { anthropicMessages } from "hustle-runtime/anthropic";
import { openaiChat, openaiResponses } from "hustle-runtime/openai";
import type OpenAI from "openai";

const model = "model";

export async function anthropic(
  session: Session,
  client: Anthropic,
  history: Anthropic.Beta.BetaMessageParam[],
) {
  const harness = createHarness(session, { format: anthropicMessages });
  const request = { model, max_tokens: 1 };
  const helper = await harness.send(history, (messages) =>
    client.beta.messages.stream({ ...request, messages }),
  );
  const whole = await harness.send(history, (messages) =>
    client.beta.messages.create({ ...request, messages }),
  );
  return [await helper.finalMessage(), whole] satisfies Anthropic.Beta.BetaMessage[];
}

export async function chat(session: Session, client: OpenAI, history: OpenAI.ChatCompletionMessageParam[]) {
  const harness = createHarness(session, { format: openaiChat });
  const stream = await harness.send(history, (messages) =>
    client.chat.completions.create({ model, messages, stream: true }),
  );
  // @ts-expect-error A reply of another API is refused.
  await harness.send(history, () => client.responses.create({ model }));
  return stream.tee()[0] satisfies AsyncIterable<OpenAI.ChatCompletionChunk>;
}

export async function responses(session: Session, client: OpenAI, history: OpenAI.Responses.ResponseInput) {
  const harness = createHarness(session, { format: openaiResponses });
  const helper = await harness.send(history, (input) => client.responses.stream({ model, input }));
  return (await helper.finalResponse()).output_text satisfies string;
}
