/** Splits text and queries into the same terms, so that a name is found however it is typed. */

/** These scripts put no spaces between words, or join particles to them. Each character is a term. */
const UNSPACED = String.raw`\p{sc=Han}\p{scx=Hira}\p{scx=Kana}\p{sc=Hang}\p{sc=Thai}\p{sc=Laoo}\p{sc=Khmr}\p{sc=Mymr}`;
const LETTER = String.raw`[[\p{L}\p{N}\p{M}]--[${UNSPACED}]]`;
const DENSE = String.raw`[[\p{L}\p{M}]&&[${UNSPACED}]]`;
const WORD = new RegExp(`${LETTER}+(?:[_\\-]+${LETTER}+)*|${DENSE}`, "gv");
const IS_DENSE = new RegExp(DENSE, "v");
const SEAM = /[_-]+|(?<=[\p{Ll}\p{N}])(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll})/u;
/** No stemmer changes a word that ends so. */
const AS_WRITTEN = "0x0";
const MAX_PHRASES = 48;

/** They frame a question, and would favour other questions over its answer. */
const FILLER = new Set(
  (
    "a about an and are as at be by did do does for from had has have how i in is it me my of on or our said say " +
    "that the this to was we were what when where which who why with you your"
  ).split(" "),
);

/** `parseRigOptions` and `parse_rig_options` both give the three words, and then all three as one. */
function termsOf(text: string): string[] {
  return (text.normalize("NFKC").match(WORD) ?? []).flatMap((word) => {
    const parts = word.split(SEAM).map((part) => part.toLowerCase());
    return parts.length > 1 ? [...parts, parts.join("")] : parts;
  });
}

/** The terms, which the index stems, and then each longer word as it was written. */
export function indexTextOf(text: string): string {
  const terms = termsOf(text);
  return [...terms, ...unstemmed(terms)].join(" ");
}

/** What to look for: each term, each two neighbours, and the terms of a path or a name in a row. */
export function phrasesOf(query: string): string[] {
  const terms = termsOf(query);
  const telling = terms.some((term) => !FILLER.has(term)) ? (term: string) => !FILLER.has(term) : () => true;
  const pairs = terms.flatMap((term, at) =>
    at > 0 && telling(term) && telling(terms[at - 1]!) ? [`${terms[at - 1]} ${term}`] : [],
  );
  const chunks = query.split(/\s+/).map(termsOf);
  // A character alone says little, unless it is all that was asked.
  const words = chunks.flatMap((chunk) =>
    chunk.filter((term) => telling(term) && (chunk.length === 1 || !IS_DENSE.test(term))),
  );
  const rows = chunks.filter((chunk) => chunk.length > 2).map((chunk) => chunk.join(" "));
  return [...new Set([...words, ...rows, ...pairs, ...unstemmed(words)])].slice(0, MAX_PHRASES);
}

function unstemmed(terms: readonly string[]): string[] {
  return [...new Set(terms)].filter((term) => /^[a-z]{5,}$/.test(term)).map((term) => term + AS_WRITTEN);
}
