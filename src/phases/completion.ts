// Closing a phase: the roadmap marks it, and STATE moves on to the next.
import { PlanwrightError } from '../plan/failure.js';
import { idKey, isBacklog, sameId, slugify } from './ids.js';
import { paragraphs } from './markdown.js';
import { isCurrent, isFinished, type Phase, type Project, realPlans } from './project.js';
import { editText, markComplete } from './roadmap-writer.js';
import { nextPhase, readRoadmap, type RoadmapPhase } from './roadmap.js';
import { readVerification } from './verification.js';

const BAR = 10;

function refuseIfOpen(project: Project, phase: Phase): void {
  const { number, verificationFile = '' } = phase;
  const refusal = (why: string, next: string): PlanwrightError =>
    new PlanwrightError('phase-open', `Phase ${number} ${why}.`, {
      hint: `Run "planwright phase ${next} ${number}", or complete it with --force.`,
    });
  const unfinished = realPlans(phase).filter(({ id }) => !isFinished(phase, id));
  if (unfinished.length > 0) throw refusal(`has unfinished plans: ${unfinished.map(({ id }) => id).join(', ')}`, 'run');
  const report = project.files.get(verificationFile);
  if (report === undefined) return;
  const { status, plans } = readVerification(report);
  if (status !== 'passed')
    throw refusal(`did not pass verification (${status})`, status === 'gaps_found' ? 'gaps' : 'verify');
  if (plans && realPlans(phase).some(({ id }) => !plans.includes(id)))
    throw refusal('has plans that are newer than its verification', 'verify');
}

export function completePhase(
  project: Project,
  phase: Phase,
  { date, force }: { date: string; force?: boolean },
): { files: Map<string, string>; next?: RoadmapPhase } {
  if (!isCurrent(phase)) {
    throw new PlanwrightError('phase-archived', `${phase.dir} is not a phase of the current roadmap.`, {
      hint: 'Name a phase that is in phases/.',
    });
  }
  const ids = realPlans(phase).map(({ id }) => id);
  const done = ids.filter((id) => isFinished(phase, id));
  const roadmap = markComplete(project.files.get('ROADMAP.md') ?? '', phase.number, { done, total: ids.length }, date);
  if (!force) refuseIfOpen(project, phase);
  const phases = readRoadmap(roadmap).filter(({ number }) => !isBacklog(number));
  const next = nextPhase(phases, phase.number);
  const state = editText(project.files.get('STATE.md') ?? '# Project State\n', (text) =>
    movedOn(text, { project, phases, closed: phase.number, next, date }),
  );
  return {
    files: new Map([
      ['ROADMAP.md', roadmap],
      ['STATE.md', state],
    ]),
    next,
  };
}

interface Position {
  project: Project;
  phases: RoadmapPhase[];
  closed: string;
  next?: RoadmapPhase;
  date: string;
}

function movedOn(state: string, { project, phases, closed, next, date }: Position): string {
  const current = next ?? phases.find(({ number }) => sameId(number, closed));
  const number = idKey(current?.number ?? closed);
  const name = current?.name ?? '';
  const folder = project.phases.find((phase) => sameId(phase.number, number));
  const plans = folder ? realPlans(folder) : [];
  const finished = plans.filter(({ id }) => folder && isFinished(folder, id)).length;
  const share = phases.filter(({ complete }) => complete).length / Math.max(1, phases.length);
  const percent = Math.round(share * 100);
  const upcoming = plans.length > 0 ? ['Ready to execute', 'planned'] : ['Ready to plan', 'ready_to_plan'];
  const [status, statusKey] = next ? upcoming : ['All phases complete', 'complete'];
  const lines = {
    Phase: `${number} of ${idKey(phases.at(-1)?.number ?? number)} (${name})`,
    Plan: `${finished} of ${plans.length} in current phase`,
    Status: status,
    'Last activity': `${date} -- Phase ${idKey(closed)} complete`,
    Progress: `[${'█'.repeat(Math.round(share * BAR)).padEnd(BAR, '░')}] ${percent}%`,
  };
  const keys = {
    current_phase: /^\d+$/.test(number) ? Number(number) : number,
    phase_slug: slugify(name),
    phase_name: name,
    status: statusKey,
    progress_percent: percent,
    plans_total: plans.length,
    plans_complete: finished,
    last_activity: date,
  };

  const frontmatter = /^\uFEFF?---\n[^]*?\n---\n/.exec(state)?.[0] ?? '';
  const head = Object.entries(keys).reduce(
    (text, [key, value]) => text.replace(new RegExp(`^${key}:.*`, 'm'), () => `${key}: ${JSON.stringify(value)}`),
    frontmatter,
  );
  const body = state
    .slice(frontmatter.length)
    .replace(/^(\*\*Current focus:\*\*).*/m, (_, start: string) => `${start} Phase ${number} - ${name}`);
  const position = /^## Current Position\n[^]*?(?=\n## |(?![^]))/m;
  const withSection = position.test(body) ? body : paragraphs(body, '## Current Position');
  const update = (section: string): string =>
    Object.entries(lines).reduce((text, [key, value]) => {
      const line = new RegExp(String.raw`^((?:[-*] )?\**${key}\**:\**).*`, 'mi');
      return line.test(text)
        ? text.replace(line, (_, start: string) => `${start} ${value}`)
        : `${text.trimEnd()}\n${key}: ${value}\n`;
    }, section);
  return head + withSection.replace(position, update);
}
