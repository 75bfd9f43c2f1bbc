// cel-js cannot bound the cost of an evaluation, so its syntax tree is walked here, with every step counted.
import type { ASTNode } from '@marcbachmann/cel-js';
import { PlanwrightError } from '../failure.js';
import { clip, describe, own, put } from '../json.js';
import { isLong } from '../long-integer.js';
import { didYouMean, listed } from '../suggest.js';
import { applyOperator, callFunction, negate } from './functions.js';
import { badExpression, bindingOf, cel, type Expression, member } from './syntax.js';
import { fail, Fault, isMap, isNumeric, keysOf, type Meter, toText } from './values.js';

/** Names that CEL itself defines, for `type(x) == string`. */
export const TYPE_NAMES = new Set(['bool', 'bytes', 'double', 'int', 'list', 'map', 'null_type', 'string', 'uint']);

interface Context {
  meter: Meter;
  lookUp(name: string): unknown;
}

const FAULT_STEPS = 50;

function child(container: unknown, key: unknown): unknown {
  if (Array.isArray(container)) return isNumeric(key) ? container[Number(key)] : undefined;
  const isName = typeof key === 'string' || isNumeric(key) || isLong(key);
  return isMap(container) && isName ? own(container, String(key)) : undefined;
}

function missing(where: string, container: unknown, key: unknown, meter: Meter): never {
  const name = clip(toText(key, meter), 60);
  const refuse = (problem: string, hint?: string): never => fail(`${where} ${problem}`, hint, 'bad-reference');
  if (isMap(container)) {
    const fields = keysOf(container, meter).slice(0, 200);
    meter.charge(fields.length * FAULT_STEPS);
    return refuse(`has no "${name}"`, didYouMean(name, fields) ?? `It has ${listed(fields) || 'no fields'}.`);
  }
  if (Array.isArray(container) && isNumeric(key)) return refuse(`has no item ${name}: its size is ${container.length}`);
  // Text is not quoted, since it may be a secret or a part of one.
  const kind = typeof container === 'string' ? 'text' : describe(container);
  const hints: Record<string, string> = {
    null: `A skipped task's output is null. Test for it, or write ${where}.?${name}.orValue(…).`,
    text: `If it holds JSON, write fromJson(${where}).${name}.`,
    'a list': `Use ${where}[0], size(${where}) or ${where}.map(x, x.${name}).`,
  };
  return refuse(`is ${kind}, so it has no "${name}"`, hints[kind]);
}

function variable(name: string, context: Context): unknown {
  const value = context.lookUp(name);
  if (value !== undefined) return value;
  return TYPE_NAMES.has(name) ? cel.evaluate(name) : fail(`"${name}" is not defined here`, undefined, 'bad-reference');
}

function truth(node: ASTNode, context: Context): boolean {
  const value = run(node, context);
  return typeof value === 'boolean' ? value : fail(`expected true or false, but found ${describe(value)}`);
}

/** Whether any test gives `decisive`. A fault counts only if none does. */
function anyGives<T>(decisive: boolean, subjects: T[], test: (subject: T) => boolean, meter: Meter): boolean {
  let fault: Fault | undefined;
  for (const subject of subjects) {
    try {
      if (test(subject) === decisive) return true;
    } catch (thrown) {
      if (!(thrown instanceof Fault)) throw thrown;
      meter.charge(FAULT_STEPS);
      fault ??= thrown;
    }
  }
  return fault ? fail(fault.problem, fault.hint, fault.code) : false;
}

function runBinding(method: string, binding: NonNullable<ReturnType<typeof bindingOf>>, context: Context): unknown {
  const { meter } = context;
  const [first = binding.value, last = first] = binding.body;
  const value = run(binding.value, context);
  let current: unknown;
  const inner: Context = { meter, lookUp: (name) => (name === binding.name ? current : context.lookUp(name)) };
  const having = (element: unknown): Context => {
    current = element ?? null;
    return inner;
  };
  if (method === 'bind') return run(first, having(value));
  const elements: unknown = isMap(value) ? keysOf(value, meter) : value;
  if (!Array.isArray(elements)) return fail(`${method}() needs a list or a map, but found ${describe(value)}`);
  const passes = (element: unknown): boolean => truth(first, having(element));
  if (method === 'all') return !anyGives(false, elements, passes, meter);
  if (method === 'exists') return anyGives(true, elements, passes, meter);
  if (method === 'exists_one') return elements.filter(passes).length === 1;
  if (method === 'filter') return elements.filter(passes);
  return (first === last ? elements : elements.filter(passes)).map((element) => run(last, having(element)));
}

function access(node: ASTNode, context: Context, optional = false): unknown {
  if (node.op !== '.' && node.op !== '.?' && node.op !== '[]' && node.op !== '[?]') return run(node, context);
  const [of, field] = node.args;
  context.meter.charge(1);
  const container = access(of, context, optional);
  const key = typeof field === 'string' ? field : run(field, context);
  const value = child(container, key);
  // `undefined` is an absent optional, and stays absent through the fields after it.
  if (value !== undefined || container === undefined || optional || node.op.includes('?')) return value;
  return missing(clip(of.input.slice(of.start, of.end), 80), container, key, context.meter);
}

function run(node: ASTNode, context: Context): unknown {
  const { meter } = context;
  const each = (nodes: ASTNode[]): unknown[] => nodes.map((operand) => run(operand, context));
  meter.charge(1);
  switch (node.op) {
    case 'value':
      return node.args;
    case 'id':
      return variable(node.args, context);
    case '.':
    case '.?':
    case '[]':
    case '[?]':
      return access(node, context);
    case 'list':
      return each(node.args);
    case 'map': {
      const map: Record<string, unknown> = {};
      meter.charge(4);
      for (const [key, value] of node.args) put(map, toText(run(key, context), meter), run(value, context));
      return map;
    }
    case '?:':
      return run(node.args[truth(node.args[0], context) ? 1 : 2], context);
    case '||':
      return anyGives(true, node.args, (operand) => truth(operand, context), meter);
    case '&&':
      return !anyGives(false, node.args, (operand) => truth(operand, context), meter);
    case '!_':
      return !truth(node.args, context);
    case '-_':
      return negate(run(node.args, context), meter);
    case 'call': {
      const [name, args] = node.args;
      if (name === 'has' && args[0]) return access(args[0], context, true) !== undefined;
      return callFunction({ name, method: false, arity: args.length }, each(args), meter);
    }
    case 'rcall': {
      const [name, receiver, args] = node.args;
      const binding = bindingOf(node);
      if (binding) return runBinding(name, binding, context);
      return callFunction({ name, method: true, arity: args.length }, each([receiver, ...args]), meter);
    }
    default:
      return applyOperator(node.op, run(node.args[0], context), run(node.args[1], context), meter);
  }
}

function follow({ references: [reference] }: Expression, context: Context): unknown {
  const { root = '', path = [] } = reference ?? {};
  return path.reduce(
    (container, key, depth) => {
      const value = child(container, key);
      return value !== undefined
        ? value
        : missing(path.slice(0, depth).reduce(member, root), container, key, context.meter);
    },
    variable(root, context),
  );
}

export function interpret<T>(
  expression: Expression,
  variables: Readonly<Record<string, unknown>>,
  meter: Meter,
  convert: (value: unknown, meter: Meter) => T,
): T {
  const context: Context = { meter, lookUp: (name) => own(variables, name) };
  try {
    return convert(expression.ast ? run(expression.ast, context) : follow(expression, context), meter);
  } catch (thrown) {
    if (!(thrown instanceof Fault)) throw thrown;
    // A message quotes the start of a value, and redaction would not know a secret by its start.
    const secret = thrown.code !== 'bad-reference' && expression.references.some(({ root }) => root === 'secrets');
    const { message } = badExpression(
      expression.source,
      secret ? 'a secret can only be joined to text' : thrown.problem,
    );
    throw new PlanwrightError(thrown.code, message, { hint: thrown.hint });
  }
}
