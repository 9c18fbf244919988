export type Participation = "blocking" | "background";

export interface Limits {
  /** The facility's input to one run, without the system prompt. */
  inputBytes: number;
  /** One reply's text and tool arguments. */
  outputBytes: number;
}

export interface EvidenceLimits {
  /** Model calls, the one that answers included. */
  maxRounds: number;
  maxCalls: number;
  maxCallsPerRound: number;
  maxResultBytes: number;
  maxEvidenceBytes: number;
}
