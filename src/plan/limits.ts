const KiB = 1024;
const MiB = 1024 * KiB;

/** Each is set above real use. Past one comes a refusal that names it. */
export const LIMITS = {
  fileBytes: 400 * MiB,
  tasks: 2_000_000,
  taskIdLength: 128,
  nesting: 64,
  expressionLength: 4 * KiB,
  subPlanTasks: 1000,
  expansionDepth: 8,
  forEachItems: 100_000,
  compensations: 10_000,
  outputBytes: 64 * MiB,
  signalBytes: 256 * KiB,
  inFlight: 200,
} as const;
