// Decides what one contained program may read and write.
import { createRequire } from 'node:module';
import { basename, dirname, join, relative, sep } from 'node:path';
import { PlanwrightError } from '../../plan/failure.js';
import { homeFolder, type SandboxConfig } from '../config/containment.js';
import { type Config, configurationFiles, type Env } from '../config/index.js';
import type { Launch } from '../process-group.js';
import { contains, realOf, worktreeFolders, worktreeOf, worktreesIn } from '../workspace.js';
import { envFilesIn } from './env-files.js';
import { exists, isFile, isFolder, madeFolder, Mounts } from './mounts.js';
import { codeAround, filesNamedBy, privateSystemFiles, SYSTEM, toolChains } from './programs.js';
import { guardCheckout, openRepository, type Repository, repositoryOf } from './repository.js';

export interface Project {
  workspace: string;
  env: Env;
  config: Config;
}

export interface FileNeeds {
  /** The command comes from the configuration and not from a plan, so the code that it names may be read. */
  configured?: boolean;
  /** It works for the whole project, from whatever folder it is started in. */
  serves?: boolean;
  /** It is started in a throwaway copy of the project, and writes only there. */
  inCopy?: boolean;
  /** It is Planwright's own git, which merges into the whole checkout and makes worktrees. */
  managesCheckout?: boolean;
  /** One more folder to write in. */
  folder?: string;
  /** The program's own folder. It gets an empty one, with its login and its settings. */
  own?: { folder: string; login: string[]; settings: string[] };
}

export interface View {
  mounts: Mounts;
  /** Paths that it must leave as they are. No mount can hold one that is missing or is a link. */
  guarded: string[];
}

const INSTALLED_AT = dirname(createRequire(import.meta.url).resolve('planwright/package.json'));
const CACHES = ['.cache', '.npm'];
const PACKAGE_CACHES = ['.cache', '.vite', '.vite-temp'];
const CERTIFICATES = ['NODE_EXTRA_CA_CERTS', 'SSL_CERT_FILE', 'SSL_CERT_DIR', 'REQUESTS_CA_BUNDLE'];

const real = (path: string): string => realOf(path) ?? path;

/** The worker runs what is in `node_modules` if it is installed there, or has tool modules. */
function guardPackages(mounts: Mounts, packages: string, { tools }: Config): void {
  if (!isFolder(packages)) return;
  if (tools.length > 0 || contains(real(packages), INSTALLED_AT)) mounts.restrict(packages, 'read');
  if (mounts.over(packages).access !== 'read') return;
  for (const name of PACKAGE_CACHES) mounts.reopen(madeFolder(join(packages, name)), 'scratch');
}

/** The folders that a launch is about, with no link in their paths. */
interface Ground {
  workspace: string;
  home: string;
  cwd: string;
  /** The top of the workspace's repository, or else the workspace. */
  top: string;
  repository?: Repository;
  worktree?: string;
  /** Where it may write. */
  place: string;
}

function groundOf({ config, env, ...project }: Project, launch: Launch, needs: FileNeeds): Ground {
  const [workspace, home, cwd] = [real(project.workspace), real(homeFolder(env)), real(launch.cwd)];
  const found = repositoryOf(workspace);
  // A home folder that is kept in git is not thereby part of the project.
  const repository = found && (found.top === workspace || !contains(found.top, home)) ? found : undefined;
  const top = repository?.top ?? workspace;
  const known = { workspace, home, cwd, top, repository };
  if (needs.serves) return { ...known, place: workspace };
  if (needs.inCopy) return { ...known, place: cwd };
  const worktree = worktreeOf(config, cwd);
  if (worktree !== undefined) return { ...known, worktree, place: worktree };
  const place = needs.managesCheckout ? top : workspace;
  const state = [config.home, worktreesIn(config)].map(real).filter((folder) => !contains(folder, workspace));
  if (contains(place, cwd) && !state.some((folder) => contains(folder, cwd))) return { ...known, place };
  throw new PlanwrightError('path-not-allowed', `A contained program cannot start in ${cwd}.`, {
    hint: `Name a folder under ${workspace} that is not Planwright's own.`,
  });
}

function showSystem(mounts: Mounts, { home, top }: Ground, env: Env): void {
  for (const path of ['/tmp', '/var/tmp']) mounts.set(path, 'scratch');
  for (const path of SYSTEM) mounts.expose(path, 'read');
  for (const path of privateSystemFiles()) mounts.restrict(path, 'hide');
  if (home !== sep && home !== '/tmp' && !contains(home, '/usr/bin')) mounts.set(home, 'hide');
  if (homeFolder(env) !== home) mounts.link(homeFolder(env), home);
  if (!contains(top, home)) for (const name of CACHES) mounts.set(join(home, name), 'scratch');
}

function showPrograms(mounts: Mounts, { home }: Ground, env: Env, code: string[]): void {
  const certificates = CERTIFICATES.flatMap((name) => env[name] || []);
  const isTooWide = (path: string): boolean => [home, '/tmp', '/var/tmp'].some((it) => contains(real(path), it));
  for (const path of new Set([...toolChains(env['PATH'] ?? process.env['PATH'], home), ...code, ...certificates]))
    if (exists(path) && !isTooWide(path)) mounts.expose(path, 'read');
}

function showOwnFolder(mounts: Mounts, { folder, login, settings }: NonNullable<FileNeeds['own']>): void {
  if (!mounts.shows(real(folder))) mounts.set(folder, 'scratch');
  for (const name of settings) mounts.expose(join(folder, name), 'read');
  for (const name of login) mounts.expose(join(folder, name), 'write');
}

/** Gives the paths that would steer git. */
function showRepositories(mounts: Mounts, ground: Ground, config: Config, needs: FileNeeds): string[] {
  const { repository, worktree, workspace, cwd } = ground;
  if (needs.inCopy) return [];
  if (worktree !== undefined) {
    const own = repositoryOf(worktree);
    if (own?.top !== worktree) return [];
    const steering = openRepository(mounts, own);
    guardCheckout(mounts, own);
    return steering;
  }
  if (!needs.managesCheckout) return repository ? openRepository(mounts, repository) : [];
  // A workspace may hold several repositories.
  const nearest = repositoryOf(cwd);
  const inner = nearest && nearest.top !== workspace && contains(workspace, nearest.top) ? nearest : undefined;
  return [repository, inner].flatMap((each) => (each ? openRepository(mounts, each, worktreeFolders(config)) : []));
}

export function viewOf(project: Project, settings: SandboxConfig, launch: Launch, needs: FileNeeds): View {
  const { config, env } = project;
  const ground = groundOf(project, launch, needs);
  const { workspace, top, place } = ground;
  const direct = (path: string): string =>
    contains(project.workspace, path) ? join(workspace, relative(project.workspace, path)) : path;
  const [read, write] = [settings.read.map(direct), settings.write.map(direct)];
  const mounts = new Mounts([top, place, ...worktreeFolders(config), ...write.map(real)]);

  showSystem(mounts, ground, env);
  mounts.expose(top, 'read');
  mounts.expose(place, 'write');
  if (project.workspace !== workspace) mounts.link(project.workspace, workspace);
  const named = (needs.configured ? filesNamedBy(launch.command, ground.cwd, env['PATH']) : []).map(direct);
  const code = named.flatMap((file) => codeAround(file, mounts.resolve(file) ?? file));
  showPrograms(mounts, ground, env, needs.serves ? [...code, direct(launch.cwd)] : code);
  // A worktree or a copy borrows the checkout's packages through a link beside it.
  const borrowed = join(dirname(place), 'node_modules');
  if (!contains(top, place) && exists(borrowed)) mounts.link(borrowed, real(borrowed));
  if (needs.own) showOwnFolder(mounts, needs.own);
  if (needs.folder) mounts.expose(needs.folder, 'write');

  for (const folder of new Set([workspace, top])) guardPackages(mounts, join(folder, 'node_modules'), config);
  for (const path of read) mounts.expose(path, 'read');
  for (const path of write) mounts.expose(exists(path) ? path : madeFolder(path), 'write');
  const steering = showRepositories(mounts, ground, config, needs);

  const state = [madeFolder(direct(config.home)), config.store.location]
    .map(real)
    .filter((it) => !contains(it, workspace));
  const nearCode = named.map((file) => join(dirname(real(file)), '.env'));
  for (const file of [...envFilesIn([workspace, top], state), ...nearCode].filter(isFile))
    if (![...read, ...write].includes(file)) mounts.restrict(file, 'hide');
  const isWritable = (path: string): boolean => mounts.over(path).access === 'write';
  const configuration = configurationFiles(config, project.workspace);
  for (const file of configuration.filter((it) => isWritable(real(it))))
    mounts.restrict(file, 'read', "is part of the worker's configuration");
  for (const folder of state) mounts.restrict(folder, 'hide', "is Planwright's own state");
  if (needs.managesCheckout && ground.worktree === undefined)
    for (const folder of worktreeFolders(config)) mounts.expose(folder, 'write');

  const entries = configuration.map((file) => join(real(dirname(file)), basename(file))).filter(isWritable);
  return { mounts, guarded: [...entries, ...steering].filter((path) => realOf(path) !== path) };
}
