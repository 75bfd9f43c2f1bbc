// What a domain and a problem declare. Every name is given back as it was first spelt.
import { didYouMean } from '../../plan/suggest.js';
import { plural } from '../../text/format.js';
import { ANY_TYPE, type Atom, isVariable, type Parameter } from './problem.js';
import { asList, asWord, fault, type Form, isWord, leadingWord, type Place, typedNames, type Word } from './syntax.js';

export type Signatures = Map<string, { name: string; arity: number }>;

function undeclared(word: Word, what: string, known: Iterable<string>, section: string): Error {
  return fault(
    word,
    `The ${what} "${word.text}" is not declared.`,
    didYouMean(word.text, known) ?? `Declare it in ${section}.`,
  );
}

export class Names {
  readonly predicates: Signatures = new Map();
  /** Actions and compound tasks. */
  readonly tasks: Signatures = new Map();
  private readonly supertypes = new Map([[ANY_TYPE, new Set<string>()]]);
  private readonly objects = new Map<string, { name: string; types: string[] }>();

  declareTypes(forms: Form[]): void {
    for (const { name, type } of typedNames(forms)) {
      const parent = type ? asWord(type, name, 'the name of one type').key : ANY_TYPE;
      if (!this.supertypes.has(parent)) this.supertypes.set(parent, new Set());
      this.supertypes.set(name.key, (this.supertypes.get(name.key) ?? new Set<string>()).add(parent));
    }
  }

  /** An object may be declared again, as a constant and in the problem, or with a second type. */
  declareObjects(forms: Form[]): void {
    for (const { name, type } of typedNames(forms)) {
      if (isVariable(name.text)) throw fault(name, `"${name.text}" is a variable, not the name of an object.`);
      const known = this.objects.get(name.key) ?? { name: name.text, types: [] };
      known.types.push(this.type(type));
      this.objects.set(name.key, known);
    }
  }

  declare(signatures: Signatures, name: Word, parameters: Parameter[]): void {
    if (signatures.has(name.key)) throw fault(name, `"${name.text}" is declared twice.`, 'Remove or rename one.');
    signatures.set(name.key, { name: name.text, arity: parameters.length });
  }

  /** `(either a b)` becomes a supertype of both. */
  type(form: Form | undefined): string {
    if (form === undefined) return ANY_TYPE;
    if (isWord(form)) {
      if (!this.supertypes.has(form.key)) throw undeclared(form, 'type', this.supertypes.keys(), ':types');
      return form.key;
    }
    if (leadingWord(form) !== 'either') throw fault(form, 'Expected a type.');
    const members = form.items.slice(1).map((member) => this.type(member));
    const union = `(either ${members.join(' ')})`;
    if (!this.supertypes.has(union)) this.supertypes.set(union, new Set());
    for (const member of members) this.supertypes.get(member)?.add(union);
    return union;
  }

  parameters(forms: Form[]): Parameter[] {
    const seen = new Set<string>();
    return typedNames(forms).map(({ name, type }) => {
      if (!isVariable(name.text)) throw fault(name, `Expected a variable, such as "?${name.text}".`);
      if (seen.has(name.key)) throw fault(name, `"${name.text}" is declared twice.`, 'Remove or rename one.');
      seen.add(name.key);
      return { name: name.key, type: this.type(type) };
    });
  }

  term(form: Form | undefined, parent: Place, scope: Parameter[]): string {
    const word = asWord(form, parent, 'an object or a variable');
    if (isVariable(word.key)) {
      if (scope.some((parameter) => parameter.name === word.key)) return word.key;
      throw undeclared(
        word,
        'variable',
        scope.map((parameter) => parameter.name),
        ':parameters',
      );
    }
    const known = this.objects.get(word.key);
    if (!known) throw undeclared(word, 'object', this.objects.keys(), ':objects or :constants');
    return known.name;
  }

  atom(kind: 'predicate' | 'task', form: Form | undefined, parent: Place, scope: Parameter[]): Atom {
    const list = asList(form, parent, `a ${kind} with its arguments`);
    const [first, ...args] = list.items;
    const word = asWord(first, list, `the name of a ${kind}`);
    const signatures = kind === 'task' ? this.tasks : this.predicates;
    const known = signatures.get(word.key);
    if (!known)
      throw undeclared(word, kind, signatures.keys(), kind === 'task' ? 'a :task or an :action' : ':predicates');
    if (known.arity !== args.length) {
      throw fault(list, `"${known.name}" takes ${plural(known.arity, 'argument')}, and is given ${args.length}.`);
    }
    return { name: known.name, args: args.map((arg) => this.term(arg, list, scope)) };
  }

  objectsByType(): Map<string, string[]> {
    const byType = new Map([...this.supertypes.keys()].map((type): [string, string[]] => [type, []]));
    for (const { name, types } of this.objects.values()) {
      const all = new Set([...types, ANY_TYPE]);
      for (const type of all) {
        byType.get(type)?.push(name);
        for (const parent of this.supertypes.get(type) ?? []) all.add(parent);
      }
    }
    return byType;
  }
}
