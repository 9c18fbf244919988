/** The few things that always ask. The floor catches what is written out; it is no proof that the rest is safe. */
import { resolve } from "node:path/posix";
import { realOf } from "../../../../evidence/workspace/paths.js";
import type { FloorRule } from "../findings.js";
import { names } from "../names.js";
import { operandsOf, type Call } from "./calls.js";
import { sendsSecret } from "./leaks.js";
import type { Places } from "./places.js";
import { wipedBy, wipeRule } from "./wipes.js";

const HARMLESS_DEVICE =
  /^\/dev\/(?:null|zero|full|u?random|std(?:in|out|err)|tty|(?:fd|pts|shm|tcp|udp)(?:\/.*)?)$/;
const WRITES_OPERANDS =
  /^(?:tee|shred|truncate|wipefs|blkdiscard|mkswap|mke2fs|mkfs(?:\..+)?|newfs.*|[sc]?[fg]disk|parted|pvcreate)$/;
const WRITES_LAST_OPERAND = names("cp mv install");

export function floorOf(calls: readonly Call[], places: Places): FloorRule | undefined {
  const isDotglob = calls.some(({ program, args }) => program === "shopt" && args.includes("dotglob"));
  for (const [index, call] of calls.entries()) {
    for (const path of wipedBy(calls, index)) {
      const rule = wipeRule(call.folder, path, places, isDotglob);
      if (rule) return rule;
    }
    if (writtenBy(call).some((path) => isDevice(resolve(call.folder, path)))) return "writes_device";
  }
  return sendsSecret(calls, places) ? "sends_secret" : undefined;
}

export function isDevice(path: string): boolean {
  return !HARMLESS_DEVICE.test(path) && [path, realOf(path)].some(isRawDevice);
}

function isRawDevice(path: string): boolean {
  return path.startsWith("/dev/") && !HARMLESS_DEVICE.test(path);
}

function writtenBy(call: Call): readonly string[] {
  const { program, args, outputs } = call;
  if (program === "dd") return [...outputs, ...args.flatMap((arg) => /^of=(.*)/.exec(arg)?.[1] ?? [])];
  const onlyLists = args.includes("-l") && program.endsWith("fdisk");
  if (WRITES_OPERANDS.test(program) && !onlyLists) return [...outputs, ...operandsOf(call)];
  return WRITES_LAST_OPERAND.has(program) ? [...outputs, ...operandsOf(call).slice(-1)] : outputs;
}
