// A description of a phase's branch, from its summaries and its verification report.
import { readSections } from '../text/markdown.js';
import { bullets, paragraphs } from './markdown.js';
import { findSummary, isFinished, type Phase, type Project, realPlans, roadmapEntry } from './project.js';
import { readVerification } from './verification.js';

function sectionOf(text: string, title: string): string | undefined {
  const content = readSections(text)
    .find((section) => section.title === title)
    ?.content.trim();
  return content?.startsWith('None') ? undefined : content;
}

export function describeBranch(project: Project, phase: Phase, diffStat: string): string {
  const entry = roadmapEntry(project, phase.number);
  const plans = realPlans(phase);
  const gathered = (title: string): string[] => [
    ...new Set(plans.flatMap(({ id }) => sectionOf(findSummary(phase, id)?.text ?? '', title)?.split('\n') ?? [])),
  ];
  const report = project.files.get(phase.verificationFile ?? '') ?? '';
  const { status, gaps, plans: covered = [] } = readVerification(report);
  const isVerified = plans.every(({ id }) => covered.includes(id));
  const { decisions } = phase.context;
  return paragraphs(
    `# Phase ${phase.number}${entry ? `: ${entry.name}` : ''}`,
    entry?.goal,
    '## Changes',
    ...plans.flatMap(({ id, objective, truths }) => [
      `**${id}**${isFinished(phase, id) ? '' : ' (not finished)'} ${objective}`,
      bullets(truths, ''),
    ]),
    diffStat && `\`\`\`text\n${diffStat}\n\`\`\``,
    decisions.length > 0 && `## Decisions\n\n${bullets(decisions.map(({ id, text }) => `${id}: ${text}`))}`,
    '## Checks',
    gathered('Checks').join('\n'),
    isVerified
      ? `Verification: **${status}**. ${sectionOf(report, 'Summary') ?? ''}`
      : 'The phase is not verified yet.',
    isVerified &&
      bullets(
        gaps.map(({ mustHave }) => `Gap: ${mustHave}`),
        '',
      ),
    isVerified && sectionOf(report, 'Human Verification Items'),
    '## Known issues',
    gathered('Known Issues').join('\n') || 'None.',
  );
}
