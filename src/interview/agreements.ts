// Everything that the user asked for or settled, sorted by what a planner must do about it. CONTEXT and the todos are
// both written from this, so neither can lack what the other has.
import { oneLine } from '../text/format.js';
import type { InterviewResult } from './messages.js';
import { agreedEffort, decidingRemarks, keyDecisions, sentence } from './sections.js';
import { type Interview, listRisks, numberedCriteria } from './state.js';

export function effortLine(state: Interview): string {
  const { level, tests, docs } = agreedEffort(state);
  return `Effort: ${level}; tests: ${tests}; docs: ${docs}`;
}

/** What some task must carry out. */
function decisions(state: Interview): string[] {
  const { intent, edges } = state.drafts;
  return [
    ...(intent ? [...intent.explicit, ...intent.implicit] : [state.request]),
    ...keyDecisions(state),
    ...state.clarified.flatMap(({ question, answer }) =>
      answer === undefined || /^(?:none|nothing)\.?$/i.test(answer) ? [] : `${question} ${answer}`,
    ),
    ...decidingRemarks(state),
    ...(edges?.cases ?? []).map(({ situation, behaviour }) => `Edge case: ${situation}: ${behaviour}`),
    ...listRisks(state).flatMap(({ risk, mitigation, mitigated }) =>
      mitigated ? `Against the risk "${risk}": ${mitigation}` : [],
    ),
  ];
}

/** What every task must keep to. The request is among them whole, as a model's reading of it may have left a part out. */
function constraints(state: Interview): string[] {
  const { intent, criteria, architecture, components, flow, plan } = state.drafts;
  const decided = decisions(state);
  const labelled = (label: string, ...texts: (string | undefined)[]): string[] =>
    texts.flatMap((text) => (text?.trim() && !decided.includes(text) ? `${label}: ${text}` : []));
  return [
    ...labelled('The request, unless a decision has changed it', state.request),
    ...(criteria?.anti ?? []),
    ...(state.effort ? [effortLine(state)] : []),
    ...labelled('What matters most', intent?.insight),
    ...labelled('Not wanted', ...(intent?.unwanted ?? [])),
    ...labelled('Architecture', architecture?.text),
    ...labelled('Components', components?.parts.map(({ file, role }) => `${file}: ${sentence(role)}`).join(' ')),
    ...labelled('Data flow', flow?.text),
    ...labelled('User story', plan?.story),
    ...labelled('Happy path', plan?.happyPath.map(sentence).join(' ')),
    ...labelled('Depends on', ...(plan?.dependencies ?? [])),
    ...labelled('Accepted risk', ...listRisks(state).map(({ risk, mitigated }) => (mitigated ? undefined : risk))),
    ...labelled('The user also said', ...state.remarks.map(({ text }) => text)),
    ...labelled(
      'Found out',
      ...state.findings.map(({ question, answer, settles }) => (settles ? `${question} ${answer}` : undefined)),
    ),
  ];
}

export function contextEntries(state: Interview): Required<InterviewResult['context']> {
  const items = (texts: string[]): { text: string }[] => [...new Set(texts.map(oneLine))].map((text) => ({ text }));
  const assumed = state.clarified.flatMap(({ question, answer, assumption }) =>
    answer === undefined ? `${question} Assumed: ${assumption}` : [],
  );
  return {
    decisions: items(decisions(state)),
    deferred: items([...state.parked, ...(state.drafts.intent?.excluded ?? [])]),
    discretion: items(assumed),
    constraints: items(constraints(state)),
    criteria: numberedCriteria(state).flatMap(({ id, text, group }) => (group === 'anti' ? [] : { id, text })),
  };
}
