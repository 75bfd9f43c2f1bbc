// A git repository with a worker, and a shell script for its coding agent.
import { onTestFinished } from 'vitest';
import { createHarness, type HarnessOptions } from './harness.js';
import { invoke } from './invoke.js';
import { startModelServer } from './model-server.js';
import { GIT_ENV, initRepository, ROADMAP } from './phases.js';

/** Logs each task, or each plan that it repairs, and saves its prompt, then runs the shell text that the test left for it in `.agent/`. */
const AGENT = `
prompt=$(cat); id=$(printf '%s' "$prompt" | sed -n '1s/^[A-Za-z]* \\([^:]*\\):.*/\\1/p')
printf '%s' "$prompt" > "$OWN/$id.prompt"
await() { until grep -q "$1" "$OWN/log"; do sleep 0.05; done; }
echo "start $id $PLANWRIGHT_AGENT_MODEL" >> "$OWN/log"
. "$OWN/$id.sh"
echo "end $id" >> "$OWN/log"`;

export async function project(
  files: Record<string, string>,
  work: Record<string, string> = {},
  options: HarnessOptions = {},
) {
  const scripts = Object.entries(work).map(([id, text]) => [`.agent/${id}.sh`, text]);
  const developer = {
    command: ['sh', '-c', `OWN=$(git rev-parse --git-common-dir)/../.agent${AGENT}`],
    models: { simple: 'small', medium: 'middling' },
  };
  const harness = await createHarness({
    ...options,
    env: GIT_ENV,
    config: { agents: { developer }, ...options.config },
    files: {
      '.gitignore': '.agent\n',
      '.agent/log': '',
      '.planning/ROADMAP.md': ROADMAP,
      ...Object.fromEntries(scripts),
      ...files,
    },
  });
  onTestFinished(harness.close);
  return {
    ...harness,
    git: await initRepository(harness.dir),
    planwright: (...args: string[]) => invoke([...args, '--json'], { cwd: harness.dir, env: harness.env }),
    log: async () =>
      (await harness.read('.agent/log'))
        .split('\n')
        .filter(Boolean)
        .map((line) => line.trim()),
  };
}

export async function modelSaying(...replies: object[]) {
  const server = await startModelServer(replies.map((json) => ({ json })));
  onTestFinished(server.close);
  return { requests: server.requests, models: { default: server.entry() } };
}
