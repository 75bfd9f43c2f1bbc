// Finds the `.env` files in a folder, before each contained program starts.
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { LRUCache } from 'lru-cache';
import { ENV_FILE } from '../workspace.js';

const MOST_FOLDERS = 5000;
const INSTALLED = new Set(['.git', 'node_modules', 'site-packages', '__pycache__']);
/** A folder's time is coarse, so one that changed this recently may change again and keep it. */
const SETTLED_MS = 2000;

interface Listing {
  changedAt: number;
  files: string[];
  folders: string[];
}

const listings = new LRUCache<string, Listing>({ max: 4 * MOST_FOLDERS });

function listingOf(folder: string): Listing | undefined {
  try {
    const changedAt = statSync(folder).ctimeMs;
    const known = listings.get(folder);
    if (known?.changedAt === changedAt) return known;
    const entries = readdirSync(folder, { withFileTypes: true });
    const listing = {
      changedAt,
      files: entries.filter((it) => !it.isDirectory() && ENV_FILE.test(it.name)).map((it) => join(folder, it.name)),
      folders: entries.filter((it) => it.isDirectory() && !INSTALLED.has(it.name)).map((it) => join(folder, it.name)),
    };
    if (Date.now() - changedAt > SETTLED_MS) listings.set(folder, listing);
    return listing;
  } catch {
    return undefined;
  }
}

/** Shallow folders come first, since the search is cut off in a very large tree. */
export function envFilesIn(roots: string[], skipped: string[]): string[] {
  const folders = new Set(roots);
  const files: string[] = [];
  for (const folder of folders) {
    const listing = skipped.includes(folder) ? undefined : listingOf(folder);
    files.push(...(listing?.files ?? []));
    for (const child of listing?.folders ?? []) if (folders.size < MOST_FOLDERS) folders.add(child);
  }
  return files;
}
