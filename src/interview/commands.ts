// What a user may say at any question, instead of answering it.
import { suggest } from '../plan/suggest.js';
import { usd } from '../text/format.js';
import { formFields } from './forms.js';
import { ask, enter, order } from './machine.js';
import { COMMANDS } from './replies.js';
import { type Interview, listRisks, type StepId, usesModel } from './state.js';
import { isDraftStep, ORDER, STEPS, stepsToTake } from './steps.js';

/** Why the answer could not be used. Nothing, when it has been. */
export type Refusal = string | void;

const HELP = [
  '- `/back` returns to the question before, and `/back criteria` or `/back 4` to that phase',
  '- `/park IDEA` keeps an idea for later, out of this plan',
  '- `/scout QUESTION` asks about this code, and `/research QUESTION` about the world',
  '- `/try ASSUMPTION` tests it with a throwaway script, which you see first; at the premortem, `/try 2` names one',
  '- `/quick` skips to the criteria and the todos',
  '- `/budget USD` sets the most that the interview may spend',
].join('\n');

function stepNamed(name: string): StepId | undefined {
  const wanted = name.toLowerCase().replace(/^phase /, '');
  const fits = (step: StepId): boolean =>
    String(STEPS[step].phase) === wanted ||
    (wanted.length > 3 && `${step} ${STEPS[step].title.toLowerCase()}`.includes(wanted));
  return ORDER.find(fits);
}

/** A draft that was never finished is of no use on the way forward again. */
function leave(state: Interview): void {
  if (isDraftStep(state.step) && state.asking.length > 0 && !state.agreed.includes(state.step))
    delete state.drafts[state.step];
}

function back(state: Interview, name: string): Refusal {
  const { step, open } = state;
  if (name === '' && isDraftStep(step) && open?.kind === 'field') {
    const fields = Object.keys(formFields(step));
    const previous = fields[fields.indexOf(open.field) - 1];
    if (previous !== undefined) {
      state.asking.unshift(previous);
      return ask(state, { kind: 'field', field: previous });
    }
  }
  if (name === '' && step === 'clarify' && open?.kind === 'queries' && state.clarified.length > 0)
    return ask(state, { kind: 'review' });
  const earlier = ORDER.slice(0, ORDER.indexOf(step));
  const target = name === '' ? earlier.findLast((one) => stepsToTake(state).includes(one)) : stepNamed(name);
  if (earlier.length === 0) return 'This is the first question.';
  if (!target || !earlier.includes(target)) return `You can go back to: ${earlier.join(', ')}.`;
  if (!state.quick && !stepsToTake(state).includes(target))
    return `There was no ${target} step, as the work is one file of a prototype.`;
  leave(state);
  // The quick path asks about nothing on its way, so it has nowhere to go back to.
  if (state.quick) state.news.push('We have left the quick path. Say /quick to take it again.');
  const untaken = state.quick ? earlier.find((one) => !state.agreed.includes(one)) : undefined;
  state.quick = false;
  enter(state, untaken && ORDER.indexOf(untaken) < ORDER.indexOf(target) ? untaken : target);
}

export function takeQuickPath(state: Interview): Refusal {
  if (state.quick) return 'We are on the quick path already. It still needs this answer.';
  if (state.step === 'todos') return 'This is the last phase with a question.';
  state.quick = true;
  state.news.push('Taking the quick path: what is agreed stands, and only the criteria and the todos remain.');
  const next = stepsToTake(state).find((step) => step !== 'context' && !state.agreed.includes(step))!;
  leave(state);
  for (const step of ORDER) {
    if (isDraftStep(step) && !state.agreed.includes(step) && !stepsToTake(state).includes(step) && step !== 'intent')
      delete state.drafts[step];
  }
  enter(state, next);
}

function setBudget(state: Interview, amount: string): Refusal {
  const wanted = /^\$?\d+(?:\.\d+)?$/.test(amount) ? Number(amount.replace('$', '')) : Number.NaN;
  const most = state.project?.maxBudgetUsd ?? Infinity;
  if (!Number.isFinite(wanted)) return 'Give US dollars, as in /budget 10.';
  if (wanted > most) return `The worker's configuration allows ${usd(most)} at most.`;
  if (wanted < state.spentUsd) return `${usd(state.spentUsd)} is spent already.`;
  state.budgetUsd = wanted;
  state.news.push(`The budget is now ${usd(wanted)}.`);
  return state.open?.kind === 'trouble' ? order(state, state.open.work) : ask(state, state.open!);
}

function tryOut(state: Interview, said: string): Refusal {
  const { project, open, step } = state;
  if (!project?.trials) return 'This interview was begun by an earlier release, which had no /try.';
  if (project.trials.refusal) return project.trials.refusal;
  const assumption = /^\d+$/.test(said) && step === 'premortem' ? listRisks(state)[Number(said) - 1]?.risk : said;
  if (!assumption) return 'Say what to try, as in /try node:sqlite can open a database in memory.';
  return usesModel(state)
    ? order(state, { kind: 'writeTrial', assumption })
    : ask(state, { kind: 'trial', assumption, before: open! });
}

export function obey(state: Interview, name: string, rest: string): Refusal {
  if (!state.project && name !== 'help') return 'The interview has not begun. Choose to try again.';
  switch (name) {
    case 'back':
      return back(state, rest);
    case 'quick':
      return takeQuickPath(state);
    case 'budget':
      return setBudget(state, rest);
    case 'try':
      return tryOut(state, rest);
    case 'help':
      return HELP;
    case 'park':
      if (rest === '') return 'Say what to park, as in /park single sign-on.';
      if (!state.parked.includes(rest)) state.parked.push(rest);
      state.news.push(`Parked for later: ${rest}`);
      return ask(state, state.open!);
    case 'scout':
    case 'research':
      if (rest === '') return `Say what to find out, after /${name}.`;
      return order(state, { kind: 'lookUp', from: name === 'scout' ? 'scout' : 'researcher', question: rest });
    default:
      return `There is no command /${name}. ${suggest(name, COMMANDS)}`;
  }
}
