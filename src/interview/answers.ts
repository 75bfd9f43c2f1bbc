// Applies an answer to the open question. Nothing else moves an interview from one phase to the next.
import { isObject } from '../plan/json.js';
import { checkDraft } from './checks.js';
import { obey, type Refusal, takeQuickPath } from './commands.js';
import { formFields } from './forms.js';
import {
  advance,
  ask,
  changed,
  copyState,
  draftByHand,
  draftByModel,
  enter,
  nextRound,
  order,
  settle,
} from './machine.js';
import { INTERVIEW_LIMITS, type InterviewReceipt, type Question } from './messages.js';
import { asksForQuickPath, isNo, isVague, isYes, parseChoice, parseCommand, splitAnswers } from './replies.js';
import { unfenced } from './sections.js';
import { type Clarified, type DraftStep, type Interview, listRisks, type Open, usesModel } from './state.js';
import { EFFORT, isDraftStep, MAX_ROUNDS, ORDER, stepsToTake } from './steps.js';
import { CHANGE, openQuestions } from './turns.js';

const RECEIPTS_KEPT = 100;

type OpenAs<Kind extends Open['kind']> = Extract<Open, { kind: Kind }>;

function fillField(state: Interview, step: DraftStep, field: string, text: string): Refusal {
  Object.assign(state.drafts[step]!, { [field]: formFields(step)[field]!.parse(text) });
  // Held back while the field is checked: the count of criteria is no fault of the last list alone.
  state.asking = [...new Set([field, ...state.asking])];
  state.brokenReferences = [];
  const faults = checkDraft(step, state).filter((problem) => problem.field === field);
  if (faults.length > 0) return faults.map(({ message }) => message).join('\n');
  state.asking.shift();
  changed(state);
  settle(state, step);
}

function record(state: Interview, settled: Clarified): void {
  const at = state.clarified.findIndex(({ question }) => question === settled.question);
  state.clarified.splice(at < 0 ? state.clarified.length : at, 1, settled);
  if (settled.answer === undefined)
    state.news.push(`Recorded as an assumption. ${settled.question} ${settled.assumption}`);
}

function answerQueries(state: Interview, { queries, followUp, again }: OpenAs<'queries'>, text: string): Refusal {
  const questions = openQuestions(state);
  const parts = splitAnswers(text, questions);
  if (!parts)
    return 'Answer by number, with a letter or your own words for each: "1a 2c", or "1. a 2. only on weekdays".';
  const unsettled = queries.filter((query, index) => {
    const said = parts[index]!;
    const choice = parseChoice(said, questions[index]!);
    // "Yes" says nothing to an open question, and a stray letter nothing at all.
    if (choice === undefined && (isVague(said) || isYes(said) || /^[a-z]$/i.test(said))) return true;
    record(state, { ...query, answer: choice === undefined ? said : query.options[choice] });
    return false;
  });
  changed(state);
  if (unsettled.length > 0 && !followUp && !again && state.rounds < MAX_ROUNDS) {
    state.rounds += 1;
    return ask(state, { kind: 'queries', queries: unsettled, followUp: true });
  }
  for (const query of unsettled) record(state, query);
  return again ? ask(state, { kind: 'review' }) : nextRound(state);
}

function answerEffort(state: Interview, text: string): Refusal {
  const questions = openQuestions(state);
  const parts =
    splitAnswers(
      text.replace(/ (?:tests?|testing|docs|documentation)\b/gi, '').replace(/\bno\b/gi, 'none'),
      questions,
    ) ?? [];
  const [level, tests, docs] = questions.map(
    (question, index) => question.choices[parseChoice(parts[index] ?? '', question) ?? -1],
  );
  if (!level || !tests || !docs)
    return `Choose one of each, as in "b b c" or "${EFFORT.level[1]}, smoke, README". "Yes" takes the recommended ones.`;
  if (JSON.stringify(state.effort) !== JSON.stringify({ level, tests, docs })) changed(state);
  state.effort = { level, tests, docs };
  advance(state);
}

function remark(state: Interview, text: string): void {
  state.remarks.push({ step: state.step, text });
  changed(state);
}

function correct(state: Interview, text: string): Refusal {
  const { step } = state;
  if (isNo(text) || isVague(text) || text.length < 3)
    return 'Choose one of the answers, or say what should be different.';
  remark(state, text);
  if (!isDraftStep(step)) return advance(state);
  if (usesModel(state)) return draftByModel(state);
  state.news.push(
    'Your words are kept for the plan. With no model I cannot rewrite the draft: choose a part to change it yourself.',
  );
  ask(state, { kind: 'review' });
}

function chooseApproach(state: Interview, chosen: number, proviso?: string): void {
  if (proviso) remark(state, proviso);
  if (state.chosen !== chosen) changed(state);
  state.chosen = chosen;
  advance(state);
}

function mitigate(state: Interview, indexes: number[]): Refusal {
  const risks = listRisks(state);
  const lacking = indexes.find((index) => !risks[index]?.mitigation.trim());
  if (lacking !== undefined) {
    return risks[lacking]
      ? `Risk ${lacking + 1} has no mitigation yet. Add one, or accept the risk.`
      : `The risks are numbered 1 to ${risks.length}.`;
  }
  if (String(state.mitigated) !== String(indexes)) changed(state);
  state.mitigated = indexes;
  advance(state);
}

function answerPremortem(state: Interview, text: string, choice: number | undefined): Refusal {
  const risks = listRisks(state);
  const possible = [...risks.keys()].filter((index) => risks[index]!.mitigation.trim() !== '');
  const numbered = /^(?:(mitigate|accept) )?(\d[\d ,]{0,60}(?:and \d+)?)\.?$/i.exec(text);
  if (numbered) {
    const named = [...new Set(numbered[2]!.match(/\d+/g)!.map((number) => Number(number) - 1))].toSorted(
      (a, b) => a - b,
    );
    const accepts = numbered[1]?.toLowerCase() === 'accept' && named.every((index) => risks[index]);
    return mitigate(state, accepts ? possible.filter((index) => !named.includes(index)) : named);
  }
  if (/^(?:none|accept(?: them)?(?: all)?|proceed,? as[ -]is)\.?$/i.test(text) || choice === 1)
    return mitigate(state, []);
  return /^(?:all|mitigate(?: them)?(?: all)?)\.?$/i.test(text) || choice === 0
    ? mitigate(state, possible)
    : correct(state, text);
}

function reopen(state: Interview, label: string): void {
  const { step } = state;
  if (isDraftStep(step)) {
    const [field] = Object.entries(formFields(step)).find(([, one]) => one.label === label)!;
    return ask(state, { kind: 'field', field });
  }
  const { answer: _, ...query } = state.clarified.find(({ question }) => question === label)!;
  ask(state, { kind: 'queries', queries: [query], again: true });
}

function answerReview(state: Interview, question: Question, text: string): Refusal {
  const { step } = state;
  // At the premortem a number names a risk, not a choice.
  const choice = step === 'premortem' && /^\d/.test(text) ? undefined : parseChoice(text, question);
  const options = step === 'approaches' ? state.drafts.approaches!.options.length : 0;
  const label = question.choices[choice ?? -1];
  if (label?.startsWith(CHANGE) && choice! >= options) return reopen(state, label.slice(CHANGE.length));
  if (step === 'premortem') return answerPremortem(state, text, choice);
  if (step === 'approaches') {
    const [, letter = '', proviso] =
      /^(?:option |approach )?([a-c])(?:[,.:;] +| (?=but ))(?:but )?(\S.*)$/is.exec(text) ?? [];
    const chosen = choice ?? parseChoice(letter, question) ?? options;
    return chosen < options
      ? chooseApproach(state, chosen, choice === undefined ? proviso : undefined)
      : correct(state, text);
  }
  return choice === 0 ? advance(state) : correct(state, text);
}

function answerTrouble(state: Interview, { work }: OpenAs<'trouble'>, choice: number | undefined): Refusal {
  if (choice === undefined) return 'Choose one of the answers.';
  if (choice === 0) return order(state, work);
  const { step } = state;
  if (choice === 1) {
    if (isDraftStep(step)) return draftByHand(state, step);
    state.rounds = Math.max(state.rounds, 1);
    return ask(state, { kind: 'review' });
  }
  state.questionnaire = true;
  state.news.push('From here on this is a guided questionnaire: I ask and check, and you supply the content.');
  enter(
    state,
    ORDER.slice(ORDER.indexOf(step)).find((one) => stepsToTake(state).includes(one))!,
  );
}

/** Only a script that has been shown is run: words that were meant as an answer must not reach a shell. */
function answerTrial(state: Interview, open: OpenAs<'trial'>, text: string): Refusal {
  const { assumption, script, before } = open;
  const choice = parseChoice(text, openQuestions(state)[0]!);
  if (isNo(text) || choice === 1) return ask(state, before);
  if (choice !== 0 || script === undefined)
    return isYes(text) ? 'Write the script, or say "no".' : ask(state, { ...open, script: unfenced(text) });
  state.open = before;
  order(state, { kind: 'runTrial', assumption, script });
}

function apply(state: Interview, open: Open, text: string): Refusal {
  const command = parseCommand(text);
  // A command leaves a trial, and applies to the question that was open before it.
  if (command && open.kind === 'trial') state.open = open.before;
  if (command) return obey(state, command.name, command.rest);
  if (open.kind !== 'trial' && state.project && !state.quick && asksForQuickPath(text)) {
    if (text.split(/\s+/).length > 9) remark(state, text);
    return takeQuickPath(state);
  }
  const [question] = openQuestions(state) as [Question];
  switch (open.kind) {
    case 'field':
      return fillField(state, state.step as DraftStep, open.field, text);
    case 'queries':
      return answerQueries(state, open, text);
    case 'trial':
      return answerTrial(state, open, text);
    case 'trouble':
      return answerTrouble(state, open, parseChoice(text, question));
    case 'split': {
      const choice = isNo(text) ? 1 : parseChoice(text, question);
      if (choice === undefined) return correct(state, text);
      state.split = choice === 0;
      return ask(state, { kind: 'review' });
    }
    case 'review':
      return state.step === 'effort' ? answerEffort(state, text) : answerReview(state, question, text);
  }
}

/** A signal may hold anything. Bare text counts as an answer, and so does `answer` for `text`. */
function read(message: unknown): { text?: string; turn?: unknown; answerId?: string } {
  const { text, answer, turn, answerId }: Record<string, unknown> = isObject(message) ? message : { text: message };
  const said = text ?? answer;
  return {
    text:
      typeof said === 'string' || typeof said === 'number' ? String(said).replace(/\r\n?/g, '\n').trim() : undefined,
    turn: turn ?? undefined,
    answerId: typeof answerId === 'string' ? answerId.slice(0, 200) : undefined,
  };
}

/** An answer that is refused changes nothing but the receipts, and is never kept for a later question. */
export function afterAnswer(before: Interview, message: unknown): Interview {
  const { text, turn, answerId } = read(message);
  if (
    answerId !== undefined &&
    before.answers.some((receipt) => receipt.answerId === answerId && receipt.verdict === 'accepted')
  )
    return before;
  const receive = (state: Interview, verdict: InterviewReceipt['verdict'], why?: string): Interview => {
    const others = before.answers.filter((receipt) => answerId === undefined || receipt.answerId !== answerId);
    return {
      ...state,
      answers: [...others.slice(1 - RECEIPTS_KEPT), { answerId, turn: before.turn, verdict, message: why }],
    };
  };
  const { open, work } = before;
  if (turn !== undefined && Number(turn) !== before.turn)
    return receive(before, 'stale', `The interview is at turn ${before.turn}.`);
  if (!open || work)
    return receive(
      before,
      'not-open',
      before.outcome ? 'The interview has finished.' : 'No question is open at the moment.',
    );
  if (!text) return receive(before, 'unclear', 'The answer is empty. Send it as {"text": "..."}.');
  if (text.length > INTERVIEW_LIMITS.answerLength)
    return receive(before, 'unclear', `An answer is limited to ${INTERVIEW_LIMITS.answerLength} characters.`);
  if (!isYes(text) && text.length > 1 && JSON.stringify(before).length > INTERVIEW_LIMITS.stateLength) {
    return receive(
      before,
      'unclear',
      'The interview holds as much text as it can. Finish it with "yes" and letters, or begin another.',
    );
  }
  const state = { ...copyState(before), news: [] };
  const refusal = apply(state, open, text);
  return refusal ? receive(before, 'unclear', refusal) : receive(state, 'accepted');
}
