import { LIMITS } from '../../../src/plan/limits.js';

export const LIMITED: Record<keyof typeof LIMITS, string> = {
  fileBytes: 'A plan, domain, configuration or input file',
  fullYamlBytes: 'YAML that needs the full parser, at a time',
  fullYamlTokens: 'Tokens of such YAML',
  values: 'Values in a file',
  mapKeys: 'Keys in one map',
  aliasValues: 'Values that YAML aliases add',
  nesting: 'Levels of maps, lists or an expression',
  diagnostics: 'Problems reported',
  tasks: 'Tasks in a plan',
  subPlanTasks: 'Tasks in a sub-plan',
  compensations: 'Tasks with `compensate`',
  expansionDepth: 'Depth of sub-plans and other expansions',
  forEachItems: 'Items of a `forEach` with `maxItems` (10,000 without)',
  taskIdLength: "Characters in a task's id",
  constraintNames: 'Names in one list of a constraint',
  expressionLength: 'Characters in an expression',
  expressionSteps: "Operations and elements in one task's expressions",
  outputBytes: "One task's output",
  signalBytes: 'A signal or an answer',
  messageIdLength: 'Characters in its names and ids',
  openChildren: 'Items and sub-tasks open at once',
  parkedChildren: 'Items waiting at gates; others wait their turn',
  openSubPlanBytes: 'Large sub-plans open at once; others wait',
  inFlight: 'Steps in flight for one run; others wait',
};

function amountOf(key: string, value: number): string {
  if (!key.endsWith('Bytes')) return value.toLocaleString('en');
  return value < 2 ** 20 ? `${value / 2 ** 10} KiB` : `${value / 2 ** 20} MiB`;
}

export function limits(): string {
  const rows = Object.entries(LIMITED).map(([key, what]) => `| ${what} | ${amountOf(key, LIMITS[key])} |`);
  return ['| What | Limit |', '| - | - |', ...rows].join('\n');
}
