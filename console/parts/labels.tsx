// Statuses, people and times, which look the same wherever they stand.
import {
  Ban,
  CircleCheck,
  CircleDashed,
  CircleHelp,
  CirclePause,
  CircleX,
  ClipboardList,
  Clock,
  Hand,
  LoaderCircle,
  type LucideIcon,
  RotateCw,
  SkipForward,
  Split,
  Wallet,
} from 'lucide-preact';
import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { GROUP_PREFIX } from '../../src/plan/groups.js';
import type { Counts, RunState, WaitReason } from '../../src/contract/status.js';
import { type TaskStatus, totalOf } from '../../src/plan/statuses.js';
import { thousands } from '../../src/text/format.js';

type Look = [text: string, icon: LucideIcon, tone: TaskStatus];

const STATES: Record<TaskStatus | RunState, Look> = {
  pending: ['Not started', CircleDashed, 'pending'],
  planning: ['Planning', LoaderCircle, 'running'],
  running: ['Running', LoaderCircle, 'running'],
  waiting: ['Waiting', Clock, 'waiting'],
  paused: ['Paused', CirclePause, 'waiting'],
  cancelling: ['Cancelling', LoaderCircle, 'cancelled'],
  succeeded: ['Succeeded', CircleCheck, 'succeeded'],
  failed: ['Failed', CircleX, 'failed'],
  unknown: ['Outcome unknown', CircleHelp, 'unknown'],
  skipped: ['Skipped', SkipForward, 'skipped'],
  cancelled: ['Cancelled', Ban, 'cancelled'],
};

export const REASONS: Record<WaitReason, Look> = {
  approval: ['Approval', Hand, 'waiting'],
  review: ['Plan review', ClipboardList, 'running'],
  decision: ['Decision', Split, 'running'],
  'unknown-outcome': ['Unknown outcome', CircleHelp, 'failed'],
  'manual-retry': ['Failed task', RotateCw, 'failed'],
  budget: ['Budget', Wallet, 'waiting'],
  'retry-at': ['Will be tried again', Clock, 'pending'],
};

export const stateName = (state: TaskStatus | RunState): string => STATES[state][0];

function LookBadge({ look: [text, Icon, tone] }: { look: Look }): VNode {
  return (
    <span class={`badge ${tone}`}>
      <Icon />
      {text}
    </span>
  );
}

export const State = ({ of }: { of: TaskStatus | RunState }): VNode => <LookBadge look={STATES[of]} />;
export const Reason = ({ of }: { of: WaitReason }): VNode => <LookBadge look={REASONS[of]} />;

export function Avatar({ name }: { name: string }): VNode {
  return (
    <span class="avatar" aria-hidden="true">
      {/[\p{L}\p{N}]/u.exec(name)?.[0].toUpperCase() ?? '?'}
    </span>
  );
}

export function approverName(name: string): string {
  return name.startsWith(GROUP_PREFIX) ? `people in ${name.slice(GROUP_PREFIX.length)}` : name;
}

const RELATIVE = new Intl.RelativeTimeFormat('en', { numeric: 'always', style: 'short' });
const EXACT = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'long' });
const UNITS = [
  ['day', 86_400_000],
  ['hour', 3_600_000],
  ['minute', 60_000],
] as const;

export function useNow(everyMs: number): number {
  const [, setTick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setTick((tick) => tick + 1), everyMs);
    return () => clearInterval(timer);
  }, [everyMs]);
  return Date.now();
}

function relative(ms: number): string {
  const found = UNITS.find(([, length]) => Math.abs(ms) >= length);
  if (found) return RELATIVE.format(Math.round(ms / found[1]), found[0]);
  return ms > 2000 ? 'within a minute' : 'just now';
}

export function Time({ at, exact }: { at: string | number; exact?: boolean }): VNode {
  const time = new Date(at);
  const now = useNow(30_000);
  return (
    <time dateTime={time.toISOString()} title={time.toString()}>
      {exact ? EXACT.format(time) : relative(time.getTime() - now)}
    </time>
  );
}

const BAR_ORDER = ['succeeded', 'skipped', 'failed', 'unknown', 'cancelled', 'running', 'waiting', 'pending'] as const;

export function countsText(counts: Counts): string {
  const present = BAR_ORDER.filter((status) => counts[status] > 0);
  return present.map((status) => `${thousands(counts[status])} ${stateName(status).toLowerCase()}`).join(' · ');
}

export function Progress({ counts }: { counts: Counts }): VNode {
  return (
    <div class="meter" aria-hidden="true">
      {BAR_ORDER.map(
        (status) =>
          counts[status] > 0 && (
            <i key={status} class={status} style={{ flexGrow: (100 * counts[status]) / totalOf(counts) }} />
          ),
      )}
    </div>
  );
}
