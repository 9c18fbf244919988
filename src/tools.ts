export { defineEvidenceTool } from "./definition/evidence-tool.js";
export type {
  EvidenceBindings,
  EvidenceTool,
  EvidenceToolOptions,
  Need,
  ReadWorkspace,
  ResultBudget,
} from "./definition/evidence-tool.js";
export { standardEvidenceTools } from "./evidence/tools/standard.js";
export { EvidenceMiss } from "./evidence/workspace/miss.js";
export { readText, type FileText } from "./evidence/workspace/read-text.js";
