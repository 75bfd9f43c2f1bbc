// What the user sees. It follows from the state alone, so a resumed interview shows the same question.
import { valueAt } from '../plan/json.js';
import { oneLine, plural } from '../text/format.js';
import { checkDraft } from './checks.js';
import { formFields } from './forms.js';
import { isPaid } from './machine.js';
import type { InterviewStatus, Question } from './messages.js';
import { choiceLetter } from './replies.js';
import {
  agreedEffort,
  blocks,
  bullets,
  criteriaList,
  fenced,
  keyDecisions,
  numbered,
  planPath,
  risksSettled,
  sentence,
  settledQuestions,
} from './sections.js';
import {
  type Drafts,
  type DraftStep,
  type Interview,
  listRisks,
  type Risk,
  splitIntoPhases,
  type Todo,
  usesModel,
  type Work,
} from './state.js';
import { effortQuestions, isDraftStep, MAX_ROUNDS, STEPS } from './steps.js';

export const CHANGE = 'Change: ';

const labelled = (label: string, items: string[]): string => `**${label}:** ${items.join('; ') || 'nothing'}`;

function riskList(risks: Risk[], from: number): string {
  const line = ({ risk, consequence, mitigation }: Risk, index: number): string =>
    `${from + index}. ${sentence(risk)}\n   Then: ${sentence(consequence)}${mitigation.trim() && `\n   Mitigation: ${sentence(mitigation)}`}`;
  return risks.map(line).join('\n');
}

function todoList(todos: Todo[], from = 1): string {
  return numbered(
    todos.map(({ title, files, criteria }) => `${title} (${files.join(', ')}; ${criteria.join(', ')})`),
    from,
  );
}

function phaseList(todos: Todo[]): string {
  return blocks(
    ...splitIntoPhases(todos).map(
      (phase, index) => `### Phase ${index + 1}\n${todoList(phase, todos.indexOf(phase[0]!) + 1)}`,
    ),
  );
}

const SHOW: { [Id in DraftStep]: (draft: Drafts[Id], state: Interview) => string } = {
  intent: ({ explicit, implicit, excluded, unwanted, speed, insight }) =>
    bullets([
      labelled('Explicit asks', explicit),
      labelled('Implicit needs', implicit),
      labelled('Out of scope', excluded),
      labelled('Plainly unwanted', unwanted),
      labelled('Speed', [speed]),
      labelled('Key insight', [insight]),
    ]),
  criteria: (_, state) => criteriaList(state),
  approaches: ({ options, reason }) =>
    blocks(
      ...options.map(
        ({ summary, pros, cons }, index) =>
          `**Approach ${choiceLetter(index).toUpperCase()}:** ${oneLine(summary)}\n${bullets([`Pros: ${pros}`, `Cons: ${cons}`])}`,
      ),
      `**Recommended: A.** ${sentence(reason)}`,
    ),
  architecture: ({ text }) => text,
  components: ({ parts }) => bullets(parts.map(({ file, role }) => `\`${file}\`: ${role}`)),
  flow: ({ text }) => text,
  edges: ({ cases }) =>
    bullets(cases.map(({ situation, behaviour }) => `${situation}: ${behaviour}`)) || 'No case needs special care.',
  premortem: ({ assumptions, failures }, { project }) =>
    blocks(
      `### Assumptions that may be wrong\n${riskList(assumptions, 1)}`,
      `### Ways to fail\n${riskList(failures, assumptions.length + 1)}`,
      project?.trials && !project.trials.refusal && 'To test one with a throwaway script, say `/try` and its number.',
    ),
  plan: ({ intent, story, happyPath }, state) =>
    blocks(
      `The plan is written at \`${planPath(state)}\`. Besides what you have confirmed, it says:`,
      intent,
      story,
      `### Happy path\n${numbered(happyPath)}`,
      `### Key decisions\n${bullets(keyDecisions(state))}`,
    ),
  todos: ({ todos }, state) =>
    blocks(state.quick && criteriaList(state), state.split ? phaseList(todos) : `### Todos\n${todoList(todos)}`),
};

function shown<Id extends DraftStep>(step: Id, state: Interview): string {
  return SHOW[step](state.drafts[step] as Drafts[Id], state);
}

function reviewText(state: Interview): string {
  const { step } = state;
  if (isDraftStep(step)) return shown(step, state);
  if (step === 'context') return state.project!.summary;
  if (step === 'clarify') return bullets(settledQuestions(state)) || 'I have no questions about the requirements.';
  return 'A prototype may take shortcuts. An MVP is correct in the main cases. Production is tested and handles the edges. Critical work is also hardened and audited.';
}

function reviewQuestion(state: Interview): Question {
  const { step } = state;
  const text = STEPS[step].question;
  const parts = isDraftStep(step)
    ? Object.values(formFields(step)).map(({ label }) => label)
    : state.clarified.map(({ question }) => question);
  const editable = step === 'clarify' || (isDraftStep(step) && !usesModel(state));
  const changes = editable ? parts.map((part) => CHANGE + part) : [];
  if (step === 'approaches') {
    const options = state.drafts.approaches!.options.map(({ summary }) => oneLine(summary));
    return { text, choices: [...options, ...changes], recommended: state.chosen ?? 0 };
  }
  const all = listRisks(state).every(({ mitigation }) => mitigation.trim())
    ? 'Mitigate them all'
    : 'Mitigate those that have a mitigation';
  return {
    text,
    choices: [...(step === 'premortem' ? [all, 'Accept them all'] : ['Yes']), ...changes],
    recommended: 0,
  };
}

export function openQuestions(state: Interview): Question[] {
  const { open, step } = state;
  switch (open?.kind) {
    case undefined:
      return [];
    case 'review':
      return step === 'effort' ? effortQuestions(state) : [reviewQuestion(state)];
    case 'queries':
      return open.queries.map(({ question, options }) => ({
        text: question,
        choices: options,
        recommended: options.length > 0 ? 0 : undefined,
      }));
    case 'split':
      return [
        {
          text: 'Shall I split the work into these phases?',
          choices: ['Yes, with an approval between them', 'No, keep it as one'],
          recommended: 0,
        },
      ];
    case 'trial':
      return open.script === undefined
        ? [{ text: 'Which shell script would show it? Say "no" to go back.', choices: [], list: true }]
        : [
            {
              text: 'Shall I run it? You may also give a script of your own.',
              choices: ['Run it', 'Do not'],
              recommended: 0,
            },
          ];
    case 'trouble': {
      const others = isPaid(open.work) ? ['I will write this part myself', 'Go on without the model'] : [];
      return [{ text: 'How shall we go on?', choices: ['Try again', ...others], closed: true, recommended: 0 }];
    }
    case 'field': {
      const field = formFields(step as DraftStep)[open.field]!;
      const value = valueAt(state.drafts, [step, open.field]) as never;
      return [{ text: field.question, choices: [], list: field.list, current: field.show(value) || undefined }];
    }
  }
}

function turnMessage(state: Interview): string {
  const { open, step } = state;
  switch (open?.kind) {
    case undefined:
      return '';
    case 'review':
      return reviewText(state);
    case 'queries':
      if (!open.followUp) return open.again ? '' : `Round ${state.rounds} of at most ${MAX_ROUNDS}.`;
      return blocks(
        'Can you be more exact? If not, this will be recorded as an assumption:',
        bullets(open.queries.map(({ assumption }) => assumption)),
      );
    case 'split':
      return blocks(
        `${state.drafts.todos!.todos.length} todos are many for one piece of work.`,
        phaseList(state.drafts.todos!.todos),
      );
    case 'trial':
      return blocks(
        `To try: ${oneLine(open.assumption)}`,
        open.script && fenced(open.script),
        "It runs with the worker's rights, in a copy of the project that is then removed. Exit code 0 means that the assumption holds.",
      );
    case 'trouble':
      return open.message;
    case 'field': {
      const faults = state.asking.includes(open.field)
        ? []
        : checkDraft(step as DraftStep, state).filter(({ field }) => field === open.field);
      const mending = faults.length > 0 && `This needs mending:\n${bullets(faults.map(({ message }) => message))}`;
      const { shape } = formFields(step as DraftStep)[open.field]!;
      return blocks(step === 'todos' && criteriaList(state), mending, shape && `Write each line as: \`${shape}\``);
    }
  }
}

function closingSummary(state: Interview): string {
  const { files } = state.outcome!;
  const { level, tests, docs } = agreedEffort(state);
  const ids = files.todos.map((path) => `TODO-${path.slice(-11, -3)}`);
  const part = (title: string, items: string[], otherwise: string): string =>
    `### ${title}\n${bullets(items) || otherwise}`;
  const assumed = state.clarified
    .filter(({ answer }) => answer === undefined)
    .map(({ question, assumption }) => `${question} Assumed: ${assumption}`);
  return blocks(
    bullets([
      `**Plan:** \`${files.plan}\``,
      `**${plural(ids.length, 'todo')}:** ${ids.join(', ')}`,
      `**Effort:** ${level}; tests: ${tests}; docs: ${docs}`,
    ]),
    part('Key decisions', keyDecisions(state), 'None was discussed.'),
    part('Risks', risksSettled(state), 'There was no premortem.'),
    part('Parked and open', [...state.parked, ...assumed], 'Nothing.'),
  );
}

const DOING: Record<Work['kind'], string> = {
  survey: 'Reading the project',
  consult: 'Checking the facts',
  draft: 'Drafting',
  lookUp: 'Looking it up',
  writeTrial: 'Writing a script',
  runTrial: 'Running the script',
  verify: 'Checking the references',
  writePlan: 'Writing the plan',
  publish: 'Writing the todos',
};

export function interviewStatus(state: Interview): InterviewStatus {
  const { id, turn, step, work, outcome, spentUsd, budgetUsd, answers } = state;
  const whileOpen = work ? 'working' : 'waiting';
  return {
    id,
    state: outcome ? 'finished' : whileOpen,
    mode: usesModel(state) ? 'model' : 'questionnaire',
    turn,
    phase: STEPS[step].phase,
    title: STEPS[step].title,
    message: work ? DOING[work.kind] : blocks(...state.news, outcome ? closingSummary(state) : turnMessage(state)),
    questions: work ? [] : openQuestions(state),
    spentUsd,
    budgetUsd,
    answers,
    outcome,
  };
}
