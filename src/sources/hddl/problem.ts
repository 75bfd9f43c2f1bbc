// A total-order HTN problem. HDDL files and the methods of a domain file are both read into this.

/** A fact or a task. An argument that starts with `?` is a variable; any other names an object. */
export interface Atom {
  name: string;
  args: string[];
}

export interface Parameter {
  name: string;
  type: string;
}

export type Condition =
  | ({ kind: 'atom' } & Atom)
  | { kind: 'equal'; args: string[] }
  | { kind: 'typed'; args: string[]; type: string }
  | { kind: 'not'; parts: [Condition] }
  | { kind: 'and' | 'or'; parts: Condition[] }
  | { kind: 'forall' | 'exists'; parameters: Parameter[]; parts: [Condition] };

/** For every value of `parameters` for which `when` held before the action. */
export interface Effect extends Atom {
  adds: boolean;
  parameters: Parameter[];
  when: Condition;
}

export interface Operator {
  name: string;
  parameters: Parameter[];
  precondition: Condition;
  effects: Effect[];
}

export interface Network {
  parameters: Parameter[];
  precondition: Condition;
  steps: Atom[];
}

export interface HtnMethod extends Network {
  name: string;
  task: Atom;
}

export interface HtnProblem {
  name: string;
  /** By type, its objects, those of its subtypes included. */
  objects: Map<string, string[]>;
  operators: Operator[];
  /** The preferred one first. */
  methods: HtnMethod[];
  initial: Atom[];
  network: Network;
  goal: Condition;
}

/** The type of every object. */
export const ANY_TYPE = 'object';
export const ALWAYS: Condition = { kind: 'and', parts: [] };

export function isVariable(term: string): boolean {
  return term.startsWith('?');
}

export function atomText({ name, args }: Atom): string {
  return [name, ...args].join(' ');
}
