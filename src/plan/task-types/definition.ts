// All that the engine knows of a task type. Its handler, in activities/tasks, does the work.
import type { z } from 'zod';
import type { Diagnostic } from '../diagnostics.js';
import type { Json, JsonObject } from '../json.js';
import type { Named, StepFields } from './step.js';

/** The functions here are given steps as they are written: unchecked, and with their expressions still in them. */
export interface TaskDefinition<Name extends string = string, Inputs extends z.ZodType = z.ZodType> {
  name: Name;
  /** Checked before the run for what is literal, and again once the expressions have values. */
  inputs: Inputs;
  cost(step: StepFields): Cost;
  denial: Denial;
  text: TextRules;
  /** The command, request, query or question itself, for a reviewer. */
  describe(step: StepFields): string;
  /** Inputs that `describe` leaves out, though they decide what a write does. */
  payload?: string[];
  /** What the schema cannot say. Paths start at the step. */
  rules?(inputs: JsonObject, step: StepFields): Diagnostic[];
  /** What other tools call an input. */
  synonyms?: Record<string, string[]>;
  output?(step: StepFields): Shape | undefined;
  needs?(step: StepFields): Needs;
  /** Steps with the same key take about as long as each other. It is hashed into what runs have learned. */
  similarityKey?(step: StepFields): string | undefined;
  /** How a model that writes a plan is told of the type, if it is to be. */
  offer?(worker: WorkerOffer): Offer | false;
  /** The key beside `type` that names who does the work. A tool brings its own schemas and its own rules of denial. */
  performer?: 'tool' | 'agent';
  /** Its work is left to tasks that it adds to the run, unless a command agent or an external workflow does it. */
  expands?: true;
  isExternal?(step: StepFields): boolean;
  /** It only looks at values or asks a person, so it takes no slot. */
  takesNoSlot?: true;
  /** It stands for a person's consent: policy adds no gate to it, and a replan may not quietly drop it. */
  isGate?: true;
  /** Its result picks the tasks in `then` or those in `else`. */
  branches?: true;
  /** Its result is one of its `options`. */
  chooses?: true;
  /** As a `compensate` step. */
  asUndo?: 'suggested' | 'refused';
}

export type Cost =
  /** One request, metered by its tokens. */
  | { by: 'model' }
  /** A conversation. An open-ended one uses tools, though the step names none. */
  | { by: 'agent'; openEnded?: true }
  | { by: 'person' }
  /** The plan's or the tool's figure. Unmetered work may spend more than that, unseen. */
  | { by: 'declaration'; usual: Usual; factor: 'tools' | 'compute'; unmetered?: true }
  | { by: 'nothing'; usual: Usual };

/** What an attempt takes, when nothing is declared or learned. */
export interface Usual {
  seconds: number;
  /** The standard deviation of the logarithm of `seconds`. */
  spread: number;
  failureRate: number;
  /** Cores. */
  cpu: number;
  /** This and the next are in megabytes. */
  memory: number;
  network: number;
}

/** What constraints judge a step by. The configuration of the tool, agent or connection that it names comes first. */
export interface Denial {
  /** Whether `denyTools` may name the type. */
  byName: boolean;
  runsProgram: boolean;
  /** It reaches something whose region and compliance are not known. */
  callsOut(step: StepFields): boolean;
  /** It may itself change something outside. What it expands into is judged task by task. */
  writes(step: StepFields): boolean;
}

export interface TextRules {
  /** The input that is run as code. It is never evaluated, since a value could inject more. */
  code: { input: string; instead: string } | 'none';
  /** The inputs that may hold a secret, because they send it out and keep no copy. */
  secrets: string[] | 'all';
  /** One of those that other users of the machine can see. */
  commandLine?: string;
  /** The input that holds a plan, whose expressions have a scope of their own. */
  subPlan?: string;
  /** The input that holds a JSON Schema. */
  jsonSchema?: string;
  /** Text for a model or a person, where any other value is written as JSON. */
  prose?: string[];
  /** Adds the braces that its conditions may be written without. */
  braceConditions?(inputs: JsonObject): JsonObject;
}

/** A JSON Schema, or a template that has the output's own form. */
export type Shape = { schema: Json | undefined } | { like: Json | undefined };

/** What the worker must have or allow. */
export interface Needs {
  tools?: Named[];
  agents?: Named[];
  capabilities?: Named[];
  workflows?: Named[];
  /** `inputs.connection`, which may be an expression, and whether the step plainly writes to it. */
  connection?: { name: string; writing: boolean };
  /** `inputs.url`, which may hold expressions. */
  url?: string;
}

export interface WorkerOffer {
  scripts: boolean;
  hosts: string[];
  connections: string[];
  /** Those that the constraints allow, or undefined if the plan is to have no agent. */
  agents?: { name: string; about: string }[];
  /** Whether the constraints allow a step of this type. */
  permitted: boolean;
}

/** Inputs are given as JSON Schemas, by name. */
export interface Offer {
  description: string;
  required: JsonObject;
  optional?: JsonObject;
  gives: string[];
}

export function defineTaskType<const Name extends string, Inputs extends z.ZodType>(
  definition: TaskDefinition<Name, Inputs>,
): TaskDefinition<Name, Inputs> {
  return definition;
}

export const INSTANT: Usual = { seconds: 0.03, spread: 0, failureRate: 0, cpu: 0.1, memory: 16, network: 0 };

export const always = (): boolean => true;
export const never = (): boolean => false;
/** For a type that does nothing outside, but through the models, tools and agents that it names. */
export const HARMLESS: Denial = { byName: false, runsProgram: false, callsOut: never, writes: never };

export const TEXT = { type: 'string' };
export const LIST = { type: 'array' };

export function fields(properties: JsonObject): Shape {
  return { schema: { properties, additionalProperties: false } };
}
