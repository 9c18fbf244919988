/** The conversation as the reviewer is told it: one JSON object for each event, oldest first. */
import { SHORT_MESSAGE, type Said } from "../../conversation/authority.js";
import type { Answer } from "../../conversation/consent.js";
import type { ToolAnswer } from "../../conversation/tool-answers.js";
import type { MadeCall } from "../../conversation/trail.js";
import { workspaceKey, type Case } from "./case.js";
import { keptInput } from "./record.js";
import { redactedData, redactedEnd, redactedText } from "./redacted.js";

const INPUT_LENGTH = 400;
const ATTACHMENT_LENGTH = 4000;
const QUESTION_LENGTH = { short: 1200, long: 240, byTool: 2000 };
/** At least so many of each of the lesser kinds of event are shown, and fewer than twice as many. */
const STEP = { calls: 16, answers: 16, files: 32, attachments: 8 };

export interface Event {
  readonly order: number;
  /** Its length is at least this. */
  readonly minLength: number;
  json(): string;
}

export interface Timeline {
  /** All that the user wrote, answered or refused. The reviewer is told of any that it is not shown. */
  readonly said: Event[];
  readonly restricting: Event[];
  /** The rest, the kinds that matter most first. */
  readonly context: Event[][];
  /** The order of the oldest call. What precedes that changes least. */
  readonly recentFrom: number;
}

/** Redacting is the dear part, and the same things are shown again and again. */
const rendered = new WeakMap<object, string>();

export function timelineOf(review: Case): Timeline {
  const { session, loop, workspace } = review;
  const { authority, consent } = loop.root.conversation;
  const { answers, toolAnswers } = consent;
  const others = answers.filter((answer) => !isRefusal(answer));
  // "Yes, but never on main" forbids too. A host may give each approval the same reason, so its last use is enough.
  const remarks = new Map(others.filter(({ approved }) => approved).map((answer) => [answer.reason, answer]));
  const isKept = (answer: Answer) =>
    isRefusal(answer) || (!!answer.reason && remarks.get(answer.reason) === answer);
  const answered = (isHeld: boolean) =>
    toolAnswers.all.filter((answer) => answer.isHeld === isHeld).map(toolAnswerEvent);
  const created = workspace
    ? session.state.files.created(workspaceKey(workspace), loop.root.id, consent)
    : [];
  const attached = authority.attachments.map((file) =>
    event(file, 0, () => ({ untrustedAttachment: redactedText(file.text, ATTACHMENT_LENGTH) })),
  );
  return {
    said: inOrder([...authority.words.map((said) => saidEvent(said, "user")), ...answered(true)]),
    restricting: inOrder([
      ...authority.outOfSight.map((said) => saidEvent(said, "restrictingUser")),
      ...answered(false),
      ...answers.filter(isKept).map((answer) => answerEvent(answer, review)),
    ]),
    context: [
      lastInSteps(others, STEP.answers)
        .filter((answer) => !isKept(answer))
        .map((answer) => answerEvent(answer, review)),
      earlierCalls(review).map((made) => callEvent(made, review)),
      lastInSteps(created, STEP.files).map((made) => event(made, 0, () => ({ agentCreated: made.file }))),
      lastInSteps(attached, STEP.attachments),
    ],
    recentFrom: loop.conversation.trail.calls[0]?.order ?? Infinity,
  };
}

export function inOrder(events: Event[]): Event[] {
  return events.sort((one, other) => one.order - other.order);
}

function event(source: { readonly order: number }, minLength: number, fields: () => object): Event {
  const json = () => {
    if (!rendered.has(source)) rendered.set(source, JSON.stringify(fields()));
    return rendered.get(source)!;
  };
  return { order: source.order, minLength, json };
}

function saidEvent(said: Said, field: string): Event {
  const { text, question } = said;
  const length = text.length <= SHORT_MESSAGE ? QUESTION_LENGTH.short : QUESTION_LENGTH.long;
  return event(said, text.length, () => ({
    agentSaid: redactedEnd(question, length) || undefined,
    [field]: text,
  }));
}

function toolAnswerEvent(answer: ToolAnswer): Event {
  return event(answer, answer.text.length, () => ({
    agentAsked: redactedData(answer.question, QUESTION_LENGTH.byTool),
    [answer.isHeld ? "userAnswered" : "restrictingUser"]: answer.text,
  }));
}

function isRefusal({ approved, isAutomatic }: Answer): boolean {
  return !approved && !isAutomatic;
}

function answerEvent(answer: Answer, review: Case): Event {
  const { approved, isAutomatic, toolName, reason } = answer;
  const byUser = approved ? "userApproved" : "userRefused";
  const field = isAutomatic ? "blocked" : byUser;
  return event(answer, 0, () => ({ [field]: toolName, input: shownInput(answer, review), reason }));
}

/** Those before the action's own, so that the reviews of one reply's calls each add to the last. */
function earlierCalls({ loop, action }: Case): readonly MadeCall[] {
  const { calls, lastResultAt } = loop.conversation.trail;
  const own = calls.findLastIndex(
    ({ call, position }) => position > lastResultAt && call.toolCallId === action.toolCallId,
  );
  return lastInSteps(own < 0 ? calls : calls.slice(0, own), STEP.calls);
}

function callEvent(made: MadeCall, review: Case): Event {
  const { toolName } = made.call;
  // What was written is in the workspace, where the reviewer can read it.
  const input = review.workspace ? review.session.state.tools.onlyPathOf(made.call) : made.call.input;
  return event(made, 0, () => ({ agentCalled: toolName, input: shownInput({ toolName, input }, review) }));
}

function shownInput(call: Pick<Answer, "toolName" | "input">, { session }: Case): unknown {
  return redactedData(keptInput(session, call), INPUT_LENGTH);
}

/** The start moves a whole step at a time, so that the prompt stays in the provider's cache in between. */
function lastInSteps<Item>(items: readonly Item[], step: number): Item[] {
  return items.slice(Math.max(0, Math.floor(items.length / step) - 1) * step);
}
