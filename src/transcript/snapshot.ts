import { types } from "node:util";
import { AdmissionError } from "../errors.js";
import { isObject } from "../support/data.js";
import type { Message } from "./message.js";
import { shapeProblem } from "./shape.js";

const MAX_BYTES = 32 << 20;
const MAX_NESTING = 128;
/** Every value counts for something, so that a huge structure of empty values meets the limit too. */
const BYTES_PER_VALUE = 8;

/** A frozen copy of the host's data, in the form in which every store gives it back. */
export interface Snapshot<T> {
  readonly value: T;
  /** In UTF-8, and a little more for each value. */
  readonly bytes: number;
  /** Whether it holds a `Uint8Array` or a `URL`, which JSON cannot carry unaided. */
  readonly binary: boolean;
}

export function snapshotMessage(message: unknown, index: number): Snapshot<Message> {
  const copy = new Copy(message, index);
  const problem = shapeProblem(copy.value);
  if (problem) copy.refuse("invalid_input", problem);
  return copy as Snapshot<Message>;
}

/** For data that must be shown or sent whole, so that nothing in it may be dropped in silence. */
export function snapshotData(data: unknown, name: string): unknown {
  return new Copy(data, name).value;
}

class Copy implements Snapshot<unknown> {
  readonly value: unknown;
  bytes = 0;
  binary = false;
  readonly #subject: string | number;

  constructor(original: unknown, subject: string | number) {
    this.#subject = subject;
    this.value = this.#copy(original, 0);
  }

  refuse(reason: "invalid_input" | "input_too_large", problem: string): never {
    const subject = typeof this.#subject === "number" ? `Message ${this.#subject}` : this.#subject;
    throw new AdmissionError(reason, `${subject} ${problem}`);
  }

  #count(bytes: number): void {
    this.bytes += bytes + BYTES_PER_VALUE;
    if (this.bytes > MAX_BYTES) this.refuse("input_too_large", `is larger than ${MAX_BYTES >> 20} MiB`);
  }

  #copy(value: unknown, depth: number): unknown {
    this.#count(typeof value === "string" ? Buffer.byteLength(value) : 0);
    switch (typeof value) {
      case "object":
        return value === null ? null : this.#copyObject(value, depth + 1);
      case "number":
        // As JSON has it: no NaN, no infinity and no negative zero.
        return Number.isFinite(value) ? value + 0 : null;
      case "bigint":
      case "function":
      case "symbol":
        return this.refuse("invalid_input", `holds a ${typeof value}, which is not JSON data`);
      default:
        return value;
    }
  }

  #copyObject(value: object, depth: number): unknown {
    if (depth > MAX_NESTING) {
      this.refuse("input_too_large", `is nested deeper than ${MAX_NESTING} levels, or refers to itself`);
    }
    if (Array.isArray(value)) {
      // A huge sparse array must be refused before it is spread.
      this.#count(value.length);
      return Object.freeze([...(value as unknown[])].map((item) => this.#copy(item, depth) ?? null));
    }
    if (Object.getPrototypeOf(value) === Object.prototype) return this.#copyFields(value, depth);
    return this.#copyInstance(value, depth);
  }

  #copyFields(value: object, depth: number): unknown {
    const fields: Record<string, unknown> = {};
    for (const key in value) {
      this.bytes += key.length;
      const field = this.#copy((value as Record<string, unknown>)[key], depth);
      if (field === undefined) continue;
      // Assigning to this one key would set the copy's prototype.
      if (key === "__proto__") Object.defineProperty(fields, key, { value: field, enumerable: true });
      else fields[key] = field;
    }
    return Object.freeze(fields);
  }

  #copyInstance(value: object, depth: number): unknown {
    if (value instanceof URL) {
      this.#count(value.href.length);
      this.binary = true;
      return new URL(value);
    }
    if (types.isUint8Array(value) || types.isArrayBuffer(value)) {
      this.#count(value.byteLength);
      this.binary = true;
      return new Uint8Array(types.isUint8Array(value) ? value : value.slice(0));
    }
    if (isObject(value) && typeof value.toJSON === "function") {
      return this.#copy((value as { toJSON(): unknown }).toJSON(), depth);
    }
    const kind = Object.prototype.toString.call(value).slice("[object ".length, -1);
    if (kind !== "Object") {
      this.refuse("invalid_input", `holds a value of type ${kind}, which is not JSON data`);
    }
    return this.#copyFields({ ...value }, depth);
  }
}
