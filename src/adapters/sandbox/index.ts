// The operating-system sandbox round the programs that plans and the configuration start.
import { own } from '../../plan/json.js';
import type { Config } from '../config/index.js';
import type { Sandbox } from '../process-group.js';
import { minimalEnv, runProcess } from '../process.js';
import { PlanwrightError } from '../../plan/failure.js';
import type { FileNeeds, Project } from './view.js';

export { trustedPath } from './programs.js';
export type { Project };

export interface Needs extends FileNeeds {
  /** Besides those that the configuration lists. */
  hosts?: string[];
  /** The names of the secrets and variables that it is given. A bound one narrows what it reaches. */
  secrets?: string[];
}

/** Undefined only if the configuration has no sandbox. */
export function sandboxFor(project: Project, needs: Needs = {}): Sandbox | undefined {
  const { sandbox: settings, secretHosts } = project.config;
  if (!settings) return undefined;
  const bound = (needs.secrets ?? []).flatMap((name): [string, string[]][] => {
    const hosts = own(secretHosts, name);
    return hosts ? [[name, hosts]] : [];
  });
  const reach = { listed: settings.hosts, hosts: [...settings.hosts, ...(needs.hosts ?? [])], bound };
  return async (launch) => (await import('./bubblewrap.js')).enclose(project, settings, launch, needs, reach);
}

/** Starts a program in the sandbox, whether or not that is on, and gives the reason if it cannot. */
export async function sandboxFault(project: Project): Promise<PlanwrightError | undefined> {
  const config: Config = { ...project.config, sandbox: project.config.sandbox ?? { hosts: [], write: [], read: [] } };
  const launch = { command: ['/bin/sh', '-c', ':'], cwd: project.workspace, env: minimalEnv(project.env) };
  try {
    await runProcess({ ...launch, sandbox: sandboxFor({ ...project, config }) });
    return undefined;
  } catch (thrown) {
    if (thrown instanceof PlanwrightError) return thrown;
    throw thrown;
  }
}
