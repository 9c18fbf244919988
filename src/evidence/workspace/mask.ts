/** Hides a secret, but nothing in it that a shell could run. A mask is never longer than what it hides. */

/** From here on, the field is a variable or a command. */
const EXPANSION = /\$[({]|`.*`|^\$[A-Z_][A-Z0-9_]*(?![\w-])/;
/** What lies between a shell's operators, which stay. */
const PIECE = /[^;|&$()`<>]+/g;
const PROGRAM = /^(?:[a-z._-]{2,}\d{0,2}|[A-Z][a-z]+-[A-Za-z]+)$|^[.~]{0,2}\/|\.(?:sh|py|js)$/;
const BEFORE_PROGRAM = /[;|&(`<>]/;

export function mask(secret: string): string {
  const end = secret.search(EXPANSION);
  const literal = end < 0 ? secret : secret.slice(0, end);
  const masked = literal.replace(PIECE, (piece, at: number) =>
    BEFORE_PROGRAM.test(literal.charAt(at - 1)) && PROGRAM.test(piece) ? piece : "***".slice(0, piece.length),
  );
  return masked + secret.slice(literal.length);
}
