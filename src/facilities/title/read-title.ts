/** Finds the title in a model's reply. A reply that does something else has none. */
import { headOf } from "../../transcript/text.js";
import { asText } from "../facility.js";

const MAX_TITLE_LENGTH = 80;
const MAX_REPLY_LENGTH = 2000;
/** Twice what the prompt asks for. */
const MAX_WORDS = 12;

const PLAIN_FENCE = /^```(text|txt|plaintext|markdown|md|json)?$/i;
const LABEL = /^[#*\s]*\{?\s*"?title"?\**:/i;
const WRAPPED = /^(?:"([^"]*)"|'(.*)'|`+([^`]*)`+|[“«](.*)[”»])$/;
const CODE = /^(```|[{[<]$|<\/?\w+>)/;
/** How a refusal, a thought or an answer to the user begins. */
const TALK =
  /^(I(['’](m|ll|d|ve))? |(sorry|unfortunately|okay|ok|alright|hmm+|sure|certainly|well|so|first)[,.!]|(as an ai|let me|let['’]s (see|think)|we need|the user('s)? (is|wants|asks|asked|has|needs|message)|here(['’]s| is)|thinking( process)?:|lo siento|désolé|je suis désolé|es tut mir leid)(?!\p{L})|抱歉|对不起|申し訳|извините)/iu;
const SECOND_SENTENCE = /\p{L}{4}[.!?] \p{Lu}|[。！？]./u;

export function toTitle(output: unknown): string {
  const lines = asText(output)
    .slice(0, MAX_REPLY_LENGTH)
    .split("\n")
    .map(oneLine)
    .filter((line) => line !== "" && !PLAIN_FENCE.test(line));
  const line =
    lines.findLast((line) => LABEL.test(line) && !introduces(line)) ??
    lines[introduces(lines[0]) ? 1 : 0] ??
    "";
  const title = unwrapped(line.replace(LABEL, ""));
  if (title === "") throw new Error("The title is blank");
  const isProse = TALK.test(title) || SECOND_SENTENCE.test(title) || title.split(" ").length > MAX_WORDS;
  if (isProse || (CODE.test(line) && !line.endsWith("```"))) throw new Error("The reply is not a title");
  return shorten(title);
}

/** A quote goes only with its partner at the other end, since it may belong to a name. */
function unwrapped(text: string): string {
  const bare = text.replace(/^(#+\s|[*\s])+|(?<=")\s*\}$|[\s*.。]+$/g, "");
  const inner =
    WRAPPED.exec(bare)
      ?.slice(1)
      .find((part) => part !== undefined) ?? bare;
  return inner === text ? text : unwrapped(inner);
}

function introduces(line = ""): boolean {
  return /title.*:\**$/i.test(line);
}

/** Titles end up in terminals and lists, so control and direction characters go. */
export function oneLine(text: string): string {
  return text
    .toWellFormed()
    .replace(/[\s\p{Cc}\u202a-\u202e\u2066-\u2069]+/gu, " ")
    .trim();
}

export function shorten(line: string): string {
  return line.length <= MAX_TITLE_LENGTH ? line : `${headOf(line, MAX_TITLE_LENGTH - 1).trimEnd()}…`;
}
