// Writes a plan in either dialect. Of a plan that was read from a file, whatever did not change keeps its own text.
import { posix } from 'node:path';
import { clip } from '../plan/json.js';
import { readSections } from '../text/markdown.js';
import { singleLine } from '../text/format.js';
import { Bare, type Value, writeEntry } from './frontmatter.js';
import { splitId } from './ids.js';
import { paragraphs } from './markdown.js';
import { escapeTags } from './markup.js';
import { writeArtifact, writeKeyLink } from './must-haves.js';
import { CHECKPOINT_FIELDS, decisionOptions, readPhasePlan } from './plan-reader.js';
import { type Dialect, isCheckpoint, type PhasePlan, type PhaseTask } from './types.js';

const PBR_TYPES = /^(?:feature|bugfix|refactor|infrastructure|docs|chore)$/;

function fieldsFor(plan: PhasePlan, dialect: Dialect): Record<string, Value> {
  const pbr = dialect === 'pbr';
  const folder = posix.basename(posix.dirname(plan.file));
  const { phase, number } = splitId(plan.id);
  const requirements = plan.requirements.length > 0 ? plan.requirements : undefined;
  const kindOfWork = PBR_TYPES.test(plan.type ?? '') ? plan.type : 'feature';
  return {
    phase: pbr || !/^[\w.-]+$/.test(folder) ? folder : new Bare(folder),
    plan: pbr ? plan.id : new Bare(number),
    type: pbr ? kindOfWork : new Bare(plan.type === 'tdd' ? 'tdd' : 'execute'),
    wave: plan.wave,
    depends_on: plan.dependsOn,
    files_modified: plan.files,
    autonomous: plan.autonomous,
    discovery: plan.discovery,
    gap_closure: plan.gapClosure || undefined,
    ...(pbr ? { implements: requirements } : { requirements: requirements ?? [`PHASE-${phase}`] }),
    must_haves: {
      truths: plan.truths,
      artifacts: plan.artifacts.map((artifact) => writeArtifact(artifact, dialect)),
      key_links: plan.keyLinks.map((link) => writeKeyLink(link, dialect)),
    },
    provides: plan.provides,
    consumes: plan.consumes,
  };
}

/** For markup that is already safe. */
function wrap(tag: string, markup: string): string {
  return markup.includes('\n') ? `<${tag}>\n${markup}\n</${tag}>` : `<${tag}>${markup}</${tag}>`;
}

function element(tag: string, text: string): string {
  // A fence left open would run on into the next element.
  const odd = (text.match(/^[ \t]*```/gm)?.length ?? 0) % 2 === 1;
  return wrap(tag, escapeTags(odd ? `${text}\n\`\`\`` : text).replace(/`$/, text.includes('\n') || odd ? '`' : '` '));
}

function verifyElement(task: PhaseTask, dialect: Dialect): string {
  const nested = escapeTags(task.verify).replace(/&lt;(?=\/?(?:automated|manual)>)/g, '<');
  if (nested.includes('<automated>')) return wrap('verify', nested);
  if (dialect === 'gsd' && !isCheckpoint(task)) return wrap('verify', element('automated', task.verify));
  const fields = (dialect === 'pbr' && isCheckpoint(task) ? CHECKPOINT_FIELDS : []).flatMap((key) => {
    const options = decisionOptions(task).map(
      ({ name, description }) => `\n- ${name}${description && `: ${description}`}`,
    );
    const value = key === 'options' ? options.join('') : task.details[key];
    return value ? [`${key}: ${value.replaceAll('\n', '\n  ')}`.replace(/: \n/, ':\n')] : [];
  });
  return element('verify', [task.verify, ...fields].filter(Boolean).join('\n'));
}

function optionsElement(task: PhaseTask): string {
  const options = decisionOptions(task).map(
    ({ name, description }) => `<option id="${attribute(name)}">${element('name', description || name)}</option>`,
  );
  return `<options>\n${options.join('\n')}\n</options>`;
}

const attribute = (text: string): string => singleLine(text).replace(/["<>]/g, '');

function writeTask(task: PhaseTask, position: number, dialect: Dialect): string {
  const pbr = dialect === 'pbr';
  const checkpoint = isCheckpoint(task);
  const attributes = {
    id: pbr || !task.id.endsWith(`-T${position}`) ? task.id : undefined,
    type: checkpoint ? task.kind : 'auto',
    tdd: pbr || task.kind === 'tdd' ? String(task.kind === 'tdd') : undefined,
    gate: checkpoint && !pbr ? 'blocking' : undefined,
    complexity: task.complexity,
    model: task.model,
  };
  const opening = Object.entries(attributes).flatMap(([key, value]) =>
    value ? [` ${key}="${attribute(value)}"`] : [],
  );
  const details = Object.entries(task.details)
    .filter(([tag]) => !(pbr && checkpoint && CHECKPOINT_FIELDS.includes(tag)))
    .map(([tag, text]) => (tag === 'options' ? optionsElement(task) : element(tag, text)));
  return [
    `<task${opening.join('')}>`,
    element('name', pbr ? task.name : `Task ${position}: ${task.name}`),
    element('files', task.files.join(pbr ? '\n' : ', ')),
    element('action', task.action),
    verifyElement(task, dialect),
    element('done', task.done),
    ...details,
    '</task>',
  ].join('\n');
}

function summarySection(plan: PhasePlan): string {
  const list = (items: string[]): string => items.map((item) => clip(singleLine(item), 120)).join(', ') || 'None';
  const tasks = plan.tasks.map((task, index) => `${index + 1}. ${task.id}: ${task.name} -- ${list(task.files)}`);
  const section = paragraphs(
    '## Summary',
    `**Plan ${plan.id}**: ${singleLine(plan.objective)}`,
    ['**Tasks:**', ...tasks].join('\n'),
    `**Key files:** ${list(plan.files)}`,
    `**Must-haves:** ${list(plan.truths)}`,
    `**Provides:** ${list(plan.provides)}`,
    `**Consumes:** ${list(plan.consumes)}`,
  );
  return escapeTags(section);
}

function freshBody(plan: PhasePlan, dialect: Dialect): string {
  const tasks = plan.tasks.map((task, index) => writeTask(task, index + 1, dialect)).join('\n\n');
  const objective = singleLine(plan.objective);
  if (dialect === 'pbr') return paragraphs(`# Plan ${plan.id}: ${escapeTags(objective)}`, tasks, summarySection(plan));
  const criteria = plan.truths.map((truth) => `- ${singleLine(truth)}`).join('\n');
  return paragraphs(
    element('objective', objective),
    `<tasks>\n\n${tasks}\n\n</tasks>`,
    element('verification', "Every task's verify command exits 0."),
    element('success_criteria', criteria),
    summarySection(plan),
  );
}

export function writePhasePlan(plan: PhasePlan, dialect: Dialect): string {
  const { source } = plan;
  const written = Object.entries(fieldsFor(plan, dialect)).map(
    ([key, value]) => [key, writeEntry(key, value).join('\n')] as const,
  );
  if (source?.frontmatter.state !== 'present') {
    const entries = written.map(([, text]) => text).filter(Boolean);
    return `---\n${entries.join('\n')}\n---\n\n${source ? editedBody(plan, dialect) : freshBody(plan, dialect)}`;
  }
  const before = fieldsFor(planAsRead(plan), dialect);
  const repaired = source.frontmatter.entries
    .filter(({ fault, value }) => fault && value !== undefined)
    .map(({ key }) => key);
  const changed = new Map(
    written.filter(([key, text]) => repaired.includes(key) || text !== writeEntry(key, before[key]).join('\n')),
  );
  const kept = source.frontmatter.entries.map(({ key, text }) => changed.get(key) ?? text);
  const present = new Set(source.frontmatter.entries.map(({ key }) => key));
  const added = written.filter(([key]) => !present.has(key) && (changed.has(key) || key === 'phase' || key === 'plan'));
  const text = ['---', ...kept, ...added.map(([, entry]) => entry), '---', editedBody(plan, dialect)].join('\n');
  const mark = source.text.startsWith('\uFEFF') ? '\uFEFF' : '';
  return mark + (source.text.includes('\r\n') ? text.replaceAll('\n', '\r\n') : text);
}

function planAsRead(plan: PhasePlan): PhasePlan {
  return readPhasePlan(plan.source?.text ?? '', plan.file, splitId(plan.id).phase);
}

function editedBody(plan: PhasePlan, dialect: Dialect): string {
  const original = planAsRead(plan);
  const { head = '', tail = '' } = plan.source ?? {};
  const tasks = plan.tasks.map((task, index) => {
    const text = writeTask(task, index + 1, dialect);
    const before = original.tasks.find(({ id }) => id === task.id);
    const same = before?.source && writeTask(before, index + 1, dialect) === text;
    const lead = index === 0 ? '' : before?.source?.lead || '\n\n';
    return lead + (same && before.source ? before.source.text : text);
  });
  const body = head + (original.tasks.length === 0 && tasks.length > 0 ? '\n' : '') + tasks.join('');
  const summary = readSections(tail).find(({ title }) => title === 'Summary');
  if (!summary || summarySection(plan) === summarySection(original)) return body + tail;
  return body + tail.slice(0, summary.start) + summarySection(plan) + tail.slice(summary.end);
}
