import type { z } from 'zod';
import { agent } from './agent.js';
import { approval } from './approval.js';
import { conditional } from './conditional.js';
import { database } from './database.js';
import { decision } from './decision.js';
import type { TaskDefinition } from './definition.js';
import { http } from './http.js';
import { llm } from './llm.js';
import { script } from './script.js';
import { tool } from './tool.js';
import { workflow } from './workflow.js';

const ALL = [llm, tool, script, http, database, workflow, approval, agent, decision, conditional];

type InputsByType = { [Definition in (typeof ALL)[number] as Definition['name']]: z.output<Definition['inputs']> };
export type TaskType = (typeof ALL)[number]['name'];
export type TaskInputs<T extends TaskType> = InputsByType[T];

export const DEFINITIONS: TaskDefinition<TaskType>[] = ALL;
export const TASK_TYPES = DEFINITIONS.map(({ name }) => name);

const BY_NAME = new Map(DEFINITIONS.map((definition) => [definition.name, definition]));

export function definitionOf({ type }: { type: TaskType }): TaskDefinition<TaskType> {
  return BY_NAME.get(type)!;
}
