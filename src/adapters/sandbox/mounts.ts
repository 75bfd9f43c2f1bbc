// The file system that a contained program sees. It starts empty, and the deepest mount over a path decides.
import { lstatSync, mkdirSync, type Stats, statSync } from 'node:fs';
import { dirname, sep } from 'node:path';
import { contains, realOf } from '../workspace.js';

/** `scratch` is an empty folder that is thrown away; `hide` is an empty one that cannot be written, or an unreadable file. */
export type Access = 'read' | 'write' | 'scratch' | 'hide';

interface Mount {
  access: Access;
  /** Why no setting opens it, if none does. */
  reason?: string;
}

export function statOf(path: string): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

export function isFolder(path: string): boolean {
  return statOf(path)?.isDirectory() ?? false;
}

export function isFile(path: string): boolean {
  return statOf(path)?.isFile() ?? false;
}

/** Nearest first, and without the root. */
export function foldersAbove(path: string): string[] {
  const parent = dirname(path);
  return parent === dirname(parent) ? [] : [parent, ...foldersAbove(parent)];
}

export class Mounts {
  private readonly mounts = new Map<string, Mount>();
  private readonly links = new Map<string, string>();

  constructor(private readonly untrusted: string[]) {}

  over(path: string): Mount {
    const found = [path, ...foldersAbove(path), sep].find((each) => this.mounts.has(each));
    return this.mounts.get(found ?? '') ?? { access: 'hide' };
  }

  shows(path: string): boolean {
    return ['read', 'write'].includes(this.over(path).access);
  }

  set(path: string, access: Access): void {
    this.mounts.set(path, { access });
  }

  link(path: string, target: string): void {
    this.links.set(path, target);
  }

  /** A link in a folder that contained programs write to may have been planted, and is not followed. */
  resolve(path: string): string | undefined {
    const real = realOf(path);
    return real === path || !this.untrusted.some((folder) => contains(folder, path)) ? real : undefined;
  }

  expose(path: string, access: 'read' | 'write'): void {
    const real = this.resolve(path);
    if (real === undefined) return;
    if (real !== path) this.link(path, real);
    if (access === 'write' || !this.shows(real)) this.set(real, access);
  }

  /** Takes access away, and never gives any. A folder above it could be renamed, which a mount point cannot. */
  restrict(path: string, access: 'read' | 'hide', reason?: string): void {
    const real = realOf(path);
    if (real === undefined || !this.shows(real)) return;
    for (const folder of foldersAbove(real)) if (this.over(folder).access === 'write') this.set(folder, 'write');
    this.mounts.set(real, { access, reason });
  }

  /** Gives back part of a restricted folder. A link there may have been planted, and is not followed. */
  reopen(path: string, access: 'write' | 'scratch'): void {
    if (realOf(path) === path && this.shows(path)) this.set(path, access);
  }

  /**
   * For bubblewrap. `descriptorOf` opens what is to be mounted. `others` are made last, but before the made-up folders
   * are closed to writing.
   */
  arguments(descriptorOf: (path: string) => number | undefined, others: string[]): string[] {
    const mounts = new Map(this.mounts);
    // The folders that lead to a mount are made up. What is written in them would be lost without a word.
    for (const path of this.mounts.keys()) {
      const madeUp = foldersAbove(path).filter((folder) => !this.mounts.has(folder));
      const outermost = madeUp.findLast((folder) => this.over(folder).access === 'scratch');
      if (outermost) mounts.set(outermost, { access: 'hide' });
    }
    const sealed = mounts.has(sep) ? [] : [sep as string];
    const outermostFirst = [...mounts].toSorted(([a], [b]) => a.length - b.length);
    const made = outermostFirst.flatMap(([path, { access }]) => {
      if (access === 'read' || access === 'write') {
        const descriptor = descriptorOf(path);
        return descriptor ? [access === 'read' ? '--ro-bind-fd' : '--bind-fd', String(descriptor), path] : [];
      }
      if (access === 'hide' && isFile(path)) return ['--ro-bind', '/dev/null', path];
      if (access === 'hide') sealed.push(path);
      return ['--tmpfs', path];
    });
    const linked = [...this.links].filter(
      ([path]) =>
        !this.shows(path) &&
        ![...mounts.keys()].some((other) => contains(path, other)) &&
        !foldersAbove(path).some((folder) => this.links.has(folder)),
    );
    return [
      ...made,
      ...others,
      ...linked.flatMap(([path, target]) => ['--symlink', target, path]),
      ...sealed.flatMap((path) => ['--remount-ro', path]),
    ];
  }
}

export function exists(path: string): boolean {
  return isFolder(dirname(path)) && lstatSync(path, { throwIfNoEntry: false }) !== undefined;
}

export function madeFolder(path: string): string {
  try {
    // Not through a link, which may have been planted.
    const nearest = [path, ...foldersAbove(path)].find(exists);
    if (nearest === undefined || realOf(nearest) === nearest) mkdirSync(path, { recursive: true, mode: 0o700 });
  } catch {
    // What the worker cannot create, a contained program cannot either.
  }
  return path;
}
