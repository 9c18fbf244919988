/** Splits text and queries into the same terms, so that a name is found however it is typed. */

/** These scripts put no spaces between words, or join particles to them. Each character is a term. */
const UNSPACED = String.raw`\p{sc=Han}\p{scx=Hira}\p{scx=Kana}\p{sc=Hang}\p{sc=Thai}\p{sc=Laoo}\p{sc=Khmr}\p{sc=Mymr}`;
const LETTER = String.raw`[[\p{L}\p{N}\p{M}]--[${UNSPACED}]]`;
const DENSE = String.raw`[[\p{L}\p{M}]&&[${UNSPACED}]]`;
const WORD = new RegExp(`${LETTER}+(?:[_\\-]+${LETTER}+)*|${DENSE}`, "gv");
const CHUNK = new RegExp(`(?<dense>${DENSE}+)|[^\\s${DENSE}]+`, "gv");
const SEAM = /[_-]+|(?<=[\p{Ll}\p{N}])(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll})/u;
const MAX_PHRASES = 48;

/** They frame a question, and would favour other questions over its answer. */
const FILLER = new Set(
  (
    "a about an and are as at be by did do does for from had has have how i in is it me my of on or our said say " +
    "that the this to was we were what when where which who why with you your"
  ).split(" "),
);

/** `parseRigOptions` and `parse_rig_options` both give the three words, and then all three as one. */
export function termsOf(text: string): string[] {
  return (text.normalize("NFKC").match(WORD) ?? []).flatMap((word) => {
    const parts = word.split(SEAM).map((part) => part.toLowerCase());
    return parts.length > 1 ? [...parts, parts.join("")] : parts;
  });
}

/** What to look for: each term, and as phrases a path's terms and each two neighbours in unspaced text. */
export function phrasesOf(query: string): string[] {
  const phrases = [...query.normalize("NFKC").matchAll(CHUNK)].flatMap(({ 0: chunk, groups }) => {
    const terms = termsOf(chunk);
    if (terms.length < 2) return terms;
    return groups?.dense
      ? terms.slice(1).map((term, at) => `${terms[at]} ${term}`)
      : [terms.join(" "), ...terms];
  });
  const telling = phrases.filter((phrase) => !FILLER.has(phrase));
  return [...new Set(telling.length > 0 ? telling : phrases)].slice(0, MAX_PHRASES);
}

/** Where `text` first has one of `phrases`, tried in their order. */
export function locate(text: string, phrases: readonly string[]): number {
  // A phrase has only letters, digits and spaces, so it needs no escaping.
  const places = phrases.map((phrase) =>
    text.search(new RegExp(phrase.replaceAll(" ", String.raw`[\W_]*`), "iu")),
  );
  return places.find((place) => place >= 0) ?? 0;
}
