/**
 * The reviewer's input. It is one JSON object, so that nothing in it can pose as a part of the prompt. It runs from what
 * changes least to the action, and its history grows at the end, so that most of it can come from a provider's cache.
 */
import { firstAndNewest } from "../../conversation/authority.js";
import { AdmissionError } from "../../errors.js";
import type { CachePlan } from "../../inference/model.js";
import { clipMiddle } from "../../transcript/text.js";
import { estimateText } from "../../transcript/tokens.js";
import { windowOf } from "../facility.js";
import type { Blindness } from "./assessment.js";
import type { Case } from "./case.js";
import { describedAs } from "./options.js";
import type { OwnCode } from "./scripts.js";
import { inOrder, timelineOf, type Event, type Timeline } from "./timeline.js";

/** The rest of the window is for the prompt, the evidence and the answer. */
const WINDOW_SHARE = 0.6;
/** The tools' declarations and the model's replies. */
const OVERHEAD_TOKENS = 2500;
const BYTES_PER_TOKEN = 2.5;
const MIN_EVIDENCE_BYTES = 4096;
/** Every review pays for the description in full, and `review.tools` has said the main thing. */
const DESCRIPTION_LENGTH = { described: 300, other: 1500 };
/** A history that must be cut is cut to one of so many sizes, lest each action's length move the cut. */
const ROOM_STEPS = 8;
const LARGEST_NOTICES = '"userMessagesOmitted":1000000,"scriptsOmitted":true,';

export interface Brief {
  readonly text: string;
  readonly cache: CachePlan;
  readonly blindness: Blindness | undefined;
  /** How much evidence fits the window beside it. */
  readonly evidenceBytes: number;
}

/** Fails if the action does not fit whole. */
export function brief(review: Case, operatorRules: string | undefined, code: OwnCode): Brief {
  const { loop, spec, workspace = null } = review;
  const window = windowOf(spec, loop);
  const whole = new Room(spec.limits.inputBytes, window * WINDOW_SHARE);
  const room = whole.copy();
  const head = `{${fields({ operatorRules: operatorRules || undefined, workspace })}"history":[`;
  const action = `"action":${JSON.stringify(actionOf(review))}}`;
  if (![head, `],${LARGEST_NOTICES}`, action].every((text) => room.take(text))) {
    const subject = operatorRules ? "The action, with review.rules," : "The action";
    throw new AdmissionError(
      "input_too_large",
      `${subject} does not fit the reviewer's window or limits.inputBytes`,
    );
  }
  const scripts = fields({
    scripts: unlessEmpty(code.scripts),
    pendingWrites: unlessEmpty(code.pendingWrites),
  });
  const showsScripts = room.take(scripts);
  const seesCode = showsScripts && code.isWhole;

  const timeline = timelineOf(review);
  let { events, missing } = fit(timeline, room.copy());
  if (missing > 0) ({ events, missing } = fit(timeline, room.roundedDown(whole)));
  const omitted = missing + loop.root.conversation.authority.unreadable;
  const notices = fields({
    userMessagesOmitted: omitted || undefined,
    scriptsOmitted: !seesCode || undefined,
  });

  const blocks = [head, ...events.map((event, at) => (at > 0 ? "," : "") + event.json())];
  const text = `${blocks.join("")}],${notices}${showsScripts ? scripts : ""}${action}`;
  let end = 0;
  const cuts = blocks.map((block) => (end += block.length));
  const settled = events.filter(({ order }) => order < timeline.recentFrom).length;
  const spareTokens = window - estimateText(text) - estimateText(spec.systemPrompt.text) - OVERHEAD_TOKENS;
  return {
    text,
    cache: {
      key: `review-${loop.root.id}`,
      cuts,
      marks: [cuts[settled]!, end],
    },
    blindness: blindnessOf(review, seesCode, omitted),
    evidenceBytes: Math.max(MIN_EVIDENCE_BYTES, Math.floor(spareTokens * BYTES_PER_TOKEN)),
  };
}

/** The gravest, if there are several. */
function blindnessOf({ findings }: Case, seesCode: boolean, omittedWords: number): Blindness | undefined {
  if (!seesCode) return "unseen_script";
  if (omittedWords > 0) return "unseen_words";
  return findings.unchecked ? "unchecked_command" : undefined;
}

/** Never clipped or masked, but for the description. */
function actionOf({ options, action: { toolName, description, input } }: Case): object {
  const length = DESCRIPTION_LENGTH[describedAs(options, toolName) ? "described" : "other"];
  return { toolName, description: description && clipMiddle(description, length), input };
}

/** A message is shown whole or not at all: half of one could read as a permission that the rest withdraws. */
function fit({ said, restricting, context }: Timeline, room: Room): { events: Event[]; missing: number } {
  const fits = (event: Event) => event.minLength < room.bytes && room.take(event.json());
  const words = [said, restricting].flatMap((events) =>
    firstAndNewest(events, (event) => (fits(event) ? event : undefined)),
  );
  const rest = context.flatMap((events) => events.toReversed().filter(fits).reverse());
  return { events: inOrder([...words, ...rest]), missing: said.length + restricting.length - words.length };
}

/** An object's defined fields as JSON, each with a comma after it. */
function fields(object: object): string {
  const json = JSON.stringify(object).slice(1, -1);
  return json && `${json},`;
}

function unlessEmpty<Item>(items: readonly Item[]): readonly Item[] | undefined {
  return items.length > 0 ? items : undefined;
}

class Room {
  bytes: number;
  tokens: number;

  constructor(bytes: number, tokens: number) {
    this.bytes = bytes;
    this.tokens = tokens;
  }

  copy(): Room {
    return new Room(this.bytes, this.tokens);
  }

  /** To a step of `whole`, unless that would leave nothing. */
  roundedDown(whole: Room): Room {
    const round = (left: number, all: number) => left - (left % (all / ROOM_STEPS)) || left;
    return new Room(round(this.bytes, whole.bytes), round(this.tokens, whole.tokens));
  }

  take(text: string): boolean {
    const bytes = Buffer.byteLength(text) + 1;
    const tokens = estimateText(text);
    if (bytes > this.bytes || tokens > this.tokens) return false;
    this.bytes -= bytes;
    this.tokens -= tokens;
    return true;
  }
}
