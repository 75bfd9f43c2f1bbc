import { defineTool, type Tool } from '../../../adapters/define-tool.js';
import type { Services } from '../../../adapters/services.js';
import { TRAITS } from '../steps.js';
import { mergePlan, planInput } from './plan.js';
import { mergeTodo, todoInput } from './todo.js';

export function mergeTools(services: Services): Tool[] {
  return [
    defineTool({
      ...TRAITS,
      name: 'phase_merge',
      description:
        "Checks a plan's work as it would be merged, merges it, writes its summary and removes its worktree.",
      input: planInput,
      run: (input, context) => mergePlan(services, input, context),
    }),
    defineTool({
      ...TRAITS,
      name: 'todo_merge',
      description: "Checks a todo's work as it would be merged, merges it and removes its worktree.",
      input: todoInput,
      run: (input, context) => mergeTodo(services, input, context),
    }),
  ];
}
