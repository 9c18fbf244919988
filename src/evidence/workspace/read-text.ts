import { closeSync, constants, fstatSync, openSync, readSync, type Stats } from "node:fs";
import type { ReadWorkspace } from "../../definition/evidence-tool.js";
import { headWithinBytes } from "../../transcript/text.js";
import { accessRefused, contentOf, isGranted } from "./access.js";
import { EvidenceMiss } from "./miss.js";
import { locateReadable, secretRefused } from "./paths.js";
import { holdsPrivateKey, LOOKAHEAD_BYTES, redact, withoutCutSecret } from "./redact.js";

export const DEFAULT_READ_BYTES = 1 << 20;
/** Enough to find a NUL or a key's header, however small the caller's bound. */
const SNIFF_BYTES = 8000;
const KEY_FILE = /^\s*-----BEGIN /;
const utf8 = new TextDecoder();

export interface FileText {
  readonly text: string;
  /** Whether the file goes on after `text`. */
  readonly truncated: boolean;
  /** The whole file's size in bytes. */
  readonly size: number;
}

/**
 * Reads a text file of the workspace, under the same containment, secret policy and access as the standard tools.
 * A missing, binary or special file is thrown as a miss, which the model sees.
 */
export async function readText(
  workspace: ReadWorkspace,
  path: string,
  { maxBytes = DEFAULT_READ_BYTES }: { maxBytes?: number } = {},
): Promise<FileText> {
  const { real } = locateReadable(workspace.root, path);
  if (!(await isGranted(workspace, contentOf(real)))) throw accessRefused();
  const { text, truncated, size } = readRawText(real, maxBytes + LOOKAHEAD_BYTES);
  if (KEY_FILE.test(text) && holdsPrivateKey(text)) throw secretRefused();
  const safe = redact(text);
  const shown = headWithinBytes(safe, maxBytes);
  return { text: shown, truncated: truncated || shown !== safe, size };
}

/** With no policy applied. `real` must be a real path. */
export function readRawText(real: string, maxBytes: number): FileText {
  const { bytes, size } = readHead(real, Math.max(maxBytes, SNIFF_BYTES));
  if (bytes.subarray(0, SNIFF_BYTES).includes(0)) {
    throw new EvidenceMiss(`A binary or UTF-16 file of ${size} bytes`);
  }
  const truncated = bytes.length < size;
  const text = utf8.decode(bytes);
  return { text: truncated ? withoutCutSecret(text) : text, truncated, size };
}

export function readHead(real: string, maxBytes: number): { bytes: Buffer; size: number } {
  // Without O_NONBLOCK, opening a FIFO would block this thread for good.
  const file = openSync(real, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW);
  try {
    const stats = fstatSync(file);
    if (!stats.isFile()) {
      throw new EvidenceMiss(stats.isDirectory() ? "That is a directory" : "Not a regular file");
    }
    const buffer = Buffer.allocUnsafe(Math.min(stats.size, maxBytes));
    return { bytes: buffer.subarray(0, readSync(file, buffer, 0, buffer.length, 0)), size: stats.size };
  } finally {
    closeSync(file);
  }
}

/** File times move in ticks, so a file that was just written can be written again without their moving. */
export function isFresh({ ctimeMs }: Stats): boolean {
  const tickMs = ctimeMs % 1000 === 0 ? 2000 : 50;
  return Date.now() - ctimeMs < tickMs;
}
