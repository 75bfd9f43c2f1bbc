// The plan that carries out an interview's todos.
import { todoInWorktree } from '../phases/todo.js';
import { literal, outputTemplate } from '../plan/expressions/index.js';
import type { Plan, Task } from '../plan/schema.js';
import { planTitle, type WrittenTodo, writtenTodos } from './documents.js';
import type { Interview } from './state.js';

const FILE_TOOLS = ['read_file', 'search_files', 'write_file'];

function doing(
  todo: WrittenTodo,
  { project }: Interview,
  inWorktrees: boolean,
): Pick<Task, 'type' | 'agent' | 'inputs'> {
  const { title, body } = todo;
  const executor = project?.executor;
  if (executor === undefined || executor.kind === 'person')
    return {
      type: 'approval',
      inputs: { prompt: literal(`Approve when this is done. ${title}`), data: literal(body) },
    };
  const worker = executor.kind === 'agent' ? { agent: executor.name } : { tools: FILE_TOOLS };
  if (inWorktrees) return { type: 'workflow', inputs: { plan: todoInWorktree(todo, worker) } };
  const goal = literal(`# ${title}\n\n${body}`);
  return worker.tools
    ? { type: 'agent', inputs: { goal, tools: worker.tools } }
    : { type: 'agent', ...worker, inputs: { goal } };
}

/** One task for each todo, in order, since each builds on the last. Phases are separated by an approval. */
export function runnablePlan(state: Interview, inWorktrees = false): Plan {
  const tasks: Task[] = [];
  const add = (task: Task): void =>
    void tasks.push(tasks.length > 0 ? { ...task, dependsOn: [tasks.at(-1)!.taskId] } : task);
  const todos = writtenTodos(state);
  for (const [index, todo] of todos.entries()) {
    const { id, title, files, phase } = todo;
    if (phase !== undefined && index > 0 && phase !== todos[index - 1]!.phase) {
      add({
        taskId: `phase-${phase}`,
        type: 'approval',
        inputs: { prompt: `Phase ${phase - 1} is done. Go on to phase ${phase}?` },
      });
    }
    add({
      taskId: `todo-${index + 1}`,
      name: title,
      description: `TODO-${id}`,
      ...doing(todo, state, inWorktrees),
      files,
    });
  }
  const issues = tasks
    .filter(({ type }) => type === 'workflow')
    .map(({ taskId }) => [taskId, outputTemplate(taskId, '.issues')] as const);
  return {
    goal: planTitle(state),
    tasks,
    ...(issues.length > 0 && { outputs: { issues: Object.fromEntries(issues) } }),
  };
}
