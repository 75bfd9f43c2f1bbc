// The plan memory, in the store that the workers share.
import type { Catalog } from '../engine/catalog.js';
import { type Encoder, withKnown } from '../engine/memory/encoder.js';
import { MEMORY_LIMITS, type MemoryEntry } from '../engine/memory/entry.js';
import { partsOf } from '../engine/memory/evidence.js';
import { indexMemory, type PlanMemory } from '../engine/memory/index.js';
import { describeTool } from '../engine/memory/past.js';
import { type Checked, type Diagnostic, messageOf, warning } from '../plan/diagnostics.js';
import { sha256 } from '../plan/hash.js';
import { encoderOf } from './encoder.js';
import { perServices } from './per-services.js';
import type { Services } from './services.js';
import { openFolderOfStore } from './store/index.js';
import { openShelf, type Shelved } from './store/shelf.js';

type Indexed = Required<Checked<PlanMemory>>;

interface Kept {
  encoder: string;
  vector: string;
}

export interface Memory {
  isOn: boolean;
  /** Newest first. */
  list(): Promise<Required<Checked<MemoryEntry[]>>>;
  add(entries: MemoryEntry[]): Promise<void>;
  forget(entries: MemoryEntry[]): Promise<void>;
  /** Empty where memory is turned off or cannot be read: it then ranks tools by their descriptions. */
  indexed(catalog: Catalog): Promise<Indexed>;
}

const NOTHING: Shelved<MemoryEntry> = { items: new Map(), faults: [] };
const keyOf = (text: string): string => sha256(text).slice(0, 24);

function unread(faults: string[]): Diagnostic[] {
  return [...new Set(faults)].slice(0, 3).map((fault) =>
    warning('memory-unread', `Some remembered plans cannot be read: ${fault}`, {
      hint: "Use the workers' store and encryption keys. Planning goes on without those plans.",
    }),
  );
}

function openMemory(services: Services): Memory {
  const { config, env, redact } = services;
  const isOn = config.memory ?? true;
  const plans = openShelf<MemoryEntry>(openFolderOfStore(config, env, 'memory'), MEMORY_LIMITS.plans);
  const vectors = openShelf<Kept>(openFolderOfStore(config, env, 'embeddings'), 2 * MEMORY_LIMITS.plans);
  let latest: { items: unknown; tools: unknown; index: Promise<Indexed> } | undefined;

  /** The kept vectors only save time. Only those of remembered goals and of tools are kept. */
  async function keeping(plain: Encoder, remembered: Set<string>): Promise<Encoder> {
    const shelved = (await vectors.read().catch(() => undefined))?.items;
    const kept = new Map([...(shelved ?? [])].filter(([, one]) => one.encoder === plain.id));
    return {
      id: plain.id,
      async encode(texts) {
        const fresh = new Map<string, Kept>();
        const found = await withKnown(plain, {
          get: (text) => kept.get(keyOf(text))?.vector,
          set: (text, vector) => remembered.has(text) && fresh.set(keyOf(text), { encoder: plain.id, vector }),
        }).encode(texts);
        for (const [key, one] of fresh) kept.set(key, one);
        await vectors.add([...fresh]).catch(() => {});
        return found;
      },
    };
  }

  async function index(entries: MemoryEntry[], catalog: Catalog): Promise<Indexed> {
    const tools = Object.values(catalog.tools).filter(({ internal }) => !internal);
    const { value: plain, diagnostics } = await encoderOf(services);
    const texts = (): string[] => [...entries.flatMap(({ goal }) => partsOf(goal)), ...tools.map(describeTool)];
    const kept = plain && (await keeping(plain, new Set(isOn ? texts() : [])));
    return { value: indexMemory(entries, tools, kept), diagnostics };
  }

  return {
    isOn,
    async list() {
      const { items, faults } = await plans.read();
      return { value: [...items.values()], diagnostics: unread(faults) };
    },
    add: (entries) =>
      plans.add(entries.map((entry) => [entry.id, { ...redact(entry), id: entry.id, time: entry.time }])),
    async forget(entries) {
      await plans.remove(entries.map(({ id }) => id));
      await vectors.remove(entries.flatMap(({ goal }) => partsOf(goal).map(keyOf)));
    },
    async indexed(catalog) {
      const { items, faults } = isOn
        ? await plans.read().catch((thrown: unknown) => ({ ...NOTHING, faults: [messageOf(thrown)] }))
        : NOTHING;
      if (latest?.items !== items || latest.tools !== catalog.tools)
        latest = { items, tools: catalog.tools, index: index([...items.values()], catalog) };
      const { value, diagnostics } = await latest.index;
      return { value, diagnostics: [...diagnostics, ...unread(faults)] };
    },
  };
}

export const memoryOf = perServices(openMemory);
