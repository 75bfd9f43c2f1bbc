import { z } from 'zod';
import { askFor } from '../../src/engine/structured/index.js';
import { DEFAULTS } from '../../src/plan/defaults.js';
import { PlanwrightError } from '../../src/plan/failure.js';
import { writeJson } from '../../src/plan/json-text.js';
import type { TaskContext, TaskHandler, TaskResult } from './handler.js';

interface Option {
  name: string;
  description?: string;
  if?: boolean;
}

type Decider = (context: TaskContext<'decision'>, options: Option[]) => Promise<TaskResult> | TaskResult;

const byRule: Decider = (_, options) => {
  const matched = options.find((option) => option.if === true);
  const chosen = matched ?? options.find((option) => option.if === undefined);
  if (!chosen) {
    throw new PlanwrightError('no-choice', "No option's condition holds.", {
      hint: 'Add an option with no `if`, as the default.',
    });
  }
  const reason = matched
    ? 'It is the first option whose condition holds.'
    : 'No condition holds, and it is the default.';
  return { output: { choice: chosen.name, reason } };
};

/** A model or a person chooses among the options that no `if` rules out. */
function offered(options: Option[]): { names: string[]; list: string } {
  const open = options.filter((option) => option.if !== false);
  if (open.length === 0) throw new PlanwrightError('no-choice', 'Every option is ruled out by its condition.');
  const lines = open.map(({ name, description }) => `- ${name}${description ? `: ${description}` : ''}`);
  return { names: open.map((option) => option.name), list: lines.join('\n') };
}

const byModel: Decider = async ({ task, inputs, models, services }, options) => {
  const { names, list } = offered(options);
  const facts = inputs.context === undefined ? '' : `\n\nContext:\n${writeJson(inputs.context)}`;
  const { value, diagnostics } = await askFor(models(inputs.model ?? task.complexity), {
    system: 'Choose exactly one option. Give your reason in a sentence or two.',
    prompt: services.redact(`${inputs.question}\n\nOptions:\n${list}${facts}`),
    // The reason comes first, so that the choice can follow from it.
    schema: z.object({ reason: z.string(), choice: z.enum(services.redact(names)) }),
    maxTokens: DEFAULTS.maxTokens,
    effort: inputs.effort,
    growth: 0,
  });
  if (value) return { output: { choice: value.choice, reason: value.reason } };
  const { code, message, hint } = PlanwrightError.from(diagnostics);
  if (code === 'output-limit') throw new PlanwrightError(code, message, { hint, effect: 'partial' });
  throw new PlanwrightError(code, message, {
    retryable: true,
    effect: 'partial',
    hint: 'Describe the options, or choose a stronger model.',
  });
};

const byPerson: Decider = ({ inputs, approval }, options) => {
  const { names, list } = offered(options);
  const choice = names.length === 1 ? names[0] : approval?.data;
  if (approval && typeof choice === 'string' && names.includes(choice)) {
    return { output: { choice, reason: approval.comment ?? `Chosen by ${approval.by.join(', ') || 'a person'}.` } };
  }
  const { question, context: data, approvers, selfApproval, expiresIn } = inputs;
  const prompt = options.some((option) => option.description) ? `${question}\n${list}` : question;
  return { ask: { reason: 'decision', prompt, data, options: names, approvers, selfApproval, expiresIn } };
};

export const decision: TaskHandler<'decision'> = (context) => {
  const { by, model } = context.inputs;
  const options = context.inputs.options.map((option): Option =>
    typeof option === 'string' ? { name: option } : option,
  );
  const withoutRules = model === undefined ? 'person' : 'model';
  const usual = options.some((option) => option.if !== undefined) ? 'rule' : withoutRules;
  return { rule: byRule, model: byModel, person: byPerson }[by ?? usual](context, options);
};
