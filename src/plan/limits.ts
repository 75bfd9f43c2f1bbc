import { PlanwrightError } from './failure.js';

const KiB = 1024;
const MiB = 1024 * KiB;

/** Each is set above real use. Past one comes a refusal that names it. */
export const LIMITS = {
  fileBytes: 400 * MiB,
  /** YAML that needs the full parser, which takes about a hundred times the text's size in memory. */
  fullYamlBytes: 8 * MiB,
  fullYamlTokens: 500_000,
  /** Values in one document. */
  values: 25_000_000,
  mapKeys: 2_000_000,
  /** Values that aliases add to a document. */
  aliasValues: 1_000_000,
  diagnostics: 100,
  /** Names in one list of a constraint. */
  constraintNames: 1000,
  tasks: 2_000_000,
  taskIdLength: 128,
  nesting: 64,
  expressionLength: 4 * KiB,
  /** One step is one operation, one element, or 16 characters of text. */
  expressionSteps: 20_000_000,
  subPlanTasks: 1000,
  expansionDepth: 8,
  forEachItems: 100_000,
  compensations: 10_000,
  outputBytes: 64 * MiB,
  signalBytes: 256 * KiB,
  /** A name or an id in a signal. */
  messageIdLength: 500,
  inFlight: 200,
  /** Items and sub-tasks of one run that have begun to exist and not ended. */
  openChildren: 50_000,
  /** While fewer than this are open, items that wait at gates make room for further items. */
  parkedChildren: 40_000,
  /** The ids and dependencies of the large sub-plans that are open at once. Others wait their turn. */
  openSubPlanBytes: 6 * MiB,
} as const;

export function tooLarge(
  what: string,
  bytes: number,
  hint = 'Split it, or keep bulk data in files that tasks read.',
): PlanwrightError {
  return new PlanwrightError('too-large', `${what} is larger than the limit of ${bytes / MiB} MiB.`, { hint });
}
