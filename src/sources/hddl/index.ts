// Reads total-order HDDL, the language of the International Planning Competition's hierarchical track.
import type { Checked, Diagnostic } from '../../plan/diagnostics.js';
import { PlanwrightError } from '../../plan/failure.js';
import { suggest } from '../../plan/suggest.js';
import { readCondition, readEffects, readSteps } from './formulas.js';
import { Names } from './names.js';
import type { Atom, HtnMethod, HtnProblem, Network, Operator, Parameter } from './problem.js';
import { asList, asWord, fault, type Form, leadingWord, type List, parseForms, type Word } from './syntax.js';

export interface HddlFiles {
  domain: string;
  problem: string;
}

const SECTIONS = {
  domain: [':requirements', ':types', ':constants', ':predicates', ':functions', ':task', ':method', ':action'],
  problem: [':domain', ':requirements', ':objects', ':htn', ':init', ':goal', ':metric'],
};
const NETWORK = [
  ':parameters',
  ':subtasks',
  ':tasks',
  ':ordered-subtasks',
  ':ordered-tasks',
  ':ordering',
  ':order',
  ':constraints',
];
const MOST_FAULTS = 20;

type Properties = Map<string, Form>;

function known(word: Word, allowed: string[]): string {
  if (!allowed.includes(word.key))
    throw fault(word, `"${word.text}" is not understood here.`, suggest(word.text, allowed));
  return word.key;
}

function readDefinition(
  text: string,
  file: string,
  kind: keyof HddlFiles,
): { title: Word; sections: (key: string) => List[] } {
  const top = parseForms(text, file);
  const definition = asList(top.items[0], top, `(define (${kind} NAME) ...)`);
  const [, header, ...rest] = definition.items;
  if (leadingWord(definition) !== 'define' || leadingWord(header) !== kind) {
    throw fault(
      header ?? definition,
      `Expected (define (${kind} NAME) ...).`,
      'Check that the domain and the problem are not swapped.',
    );
  }
  if (top.items[1])
    throw fault(top.items[1], `Nothing may follow the ${kind}.`, 'Look for a ")" too many before this.');
  const lists = rest.map((form) => asList(form, form, 'a section'));
  for (const list of lists) known(asWord(list.items[0], list, 'the name of a section'), SECTIONS[kind]);
  const title = asWord(asList(header, definition, 'a name').items[1], definition, `the name of the ${kind}`);
  return { title, sections: (key) => lists.filter((list) => leadingWord(list) === key) };
}

function readProperties(list: List, from: number, allowed: string[]): Properties {
  const properties: Properties = new Map();
  for (let at = from; at < list.items.length; at += 2) {
    const key = asWord(list.items[at], list, `one of ${allowed.join(', ')}`);
    if (properties.has(known(key, allowed))) throw fault(key, `"${key.text}" is given twice.`);
    properties.set(key.key, asList(list.items[at + 1], key, `the value of ${key.text}`));
  }
  return properties;
}

function declaredParameters(properties: Properties, names: Names): Parameter[] {
  const form = properties.get(':parameters');
  return form ? names.parameters(asList(form, form, 'parameters').items) : [];
}

function readNetwork(list: List, properties: Properties, names: Names): Network {
  const parameters = declaredParameters(properties, names);
  const ordered = properties.get(':ordered-subtasks') ?? properties.get(':ordered-tasks');
  const tasks = ordered ?? properties.get(':subtasks') ?? properties.get(':tasks');
  const ordering = properties.get(':ordering') ?? properties.get(':order');
  const parts = [':precondition', ':constraints'].map((key) => readCondition(properties.get(key), names, parameters));
  const steps = readSteps({ tasks, ordered: ordered !== undefined, ordering }, list, names, parameters);
  return { parameters, precondition: { kind: 'and', parts }, steps };
}

function readMethod(list: List, names: Names, operators: Operator[]): HtnMethod {
  const properties = readProperties(list, 2, [':task', ':precondition', ...NETWORK]);
  const network = readNetwork(list, properties, names);
  const task = names.atom('task', properties.get(':task'), list, network.parameters);
  if (operators.some((operator) => operator.name === task.name))
    throw fault(list, `"${task.name}" is an action, so no method can carry it out.`);
  return { name: asWord(list.items[1], list, 'the name of the method').text, task, ...network };
}

function readOperator(list: List, names: Names): Operator {
  const name = asWord(list.items[1], list, 'the name of the action');
  const properties = readProperties(list, 2, [':parameters', ':precondition', ':effect', ':effects']);
  const parameters = declaredParameters(properties, names);
  names.declare(names.tasks, name, parameters);
  const precondition = readCondition(properties.get(':precondition'), names, parameters);
  const effects = readEffects(properties.get(':effect') ?? properties.get(':effects'), names, parameters);
  return { name: name.text, parameters, precondition, effects };
}

/** `each` reads the forms that it can, and keeps the faults of the others. */
function readProblem(
  texts: HddlFiles,
  files: HddlFiles,
  each: <F, T>(forms: F[], read: (form: F) => T) => T[],
): HtnProblem {
  const domain = readDefinition(texts.domain, files.domain, 'domain');
  const problem = readDefinition(texts.problem, files.problem, 'problem');
  const contents = (lists: List[]): Form[] => lists.flatMap((list) => list.items.slice(1));
  const names = new Names();
  for (const list of domain.sections(':types')) names.declareTypes(contents([list]));
  for (const list of [...domain.sections(':constants'), ...problem.sections(':objects')])
    names.declareObjects(contents([list]));
  for (const form of contents(domain.sections(':predicates'))) {
    const [name, ...parameters] = asList(form, form, 'a predicate').items;
    names.declare(names.predicates, asWord(name, form, 'the name of a predicate'), names.parameters(parameters));
  }
  for (const list of domain.sections(':task')) {
    // Older files describe a compound task by conditions that do not bind a plan.
    const properties = readProperties(list, 2, [':parameters', ':precondition', ':effect']);
    names.declare(
      names.tasks,
      asWord(list.items[1], list, 'the name of the task'),
      declaredParameters(properties, names),
    );
  }
  const operators = each(domain.sections(':action'), (list) => readOperator(list, names));
  const methods = each(domain.sections(':method'), (list) => readMethod(list, names, operators));

  const [htn, another] = problem.sections(':htn');
  if (!htn || another)
    throw fault(another ?? problem.title, 'A problem needs one (:htn ...) section, with the tasks to carry out.');
  const facts = contents(problem.sections(':init')).filter(
    (form) => leadingWord(form) !== '=' && leadingWord(form) !== 'not',
  );
  const initial = each(facts, (form): Atom => names.atom('predicate', form, form, []));
  const network = readNetwork(htn, readProperties(htn, 1, NETWORK), names);
  const parts = contents(problem.sections(':goal')).map((form) => readCondition(form, names, []));
  const objects = names.objectsByType();
  return { name: problem.title.text, objects, operators, methods, initial, network, goal: { kind: 'and', parts } };
}

export function readHddl(
  texts: HddlFiles,
  files: HddlFiles = { domain: 'domain', problem: 'problem' },
): Checked<HtnProblem> {
  const diagnostics: Diagnostic[] = [];
  const each = <F, T>(forms: F[], read: (form: F) => T): T[] =>
    forms.flatMap((form) => {
      try {
        return diagnostics.length < MOST_FAULTS ? [read(form)] : [];
      } catch (thrown) {
        if (!(thrown instanceof PlanwrightError)) throw thrown;
        diagnostics.push(...thrown.diagnostics);
        return [];
      }
    });
  const [value] = each([texts], () => readProblem(texts, files, each));
  return diagnostics.length > 0 ? { diagnostics } : { value, diagnostics };
}
