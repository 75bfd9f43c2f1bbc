// The events of a run's record, in words.
import {
  BadgeCheck,
  Check,
  ClipboardList,
  Flag,
  Hand,
  type LucideIcon,
  Pause,
  Pencil,
  PenLine,
  Play,
  RotateCw,
  Wallet,
  X,
} from 'lucide-preact';
import type { ComponentChildren, VNode } from 'preact';
import type { RunEvent } from '../../src/contract/record.js';
import { usd } from '../../src/text/format.js';
import { OUTCOMES } from '../../src/views/record.js';
import { visible } from './text.js';
import { Time } from './labels.js';

type Told = Omit<RunEvent, 'data' | 'before' | 'actor'> & { actor?: { name: string; verified?: boolean } };

const LOOKS: Record<RunEvent['type'], [words: string, icon: LucideIcon, tone?: string]> = {
  planned: ['Planned', ClipboardList],
  'gate-opened': ['Asked', Hand, 'waiting'],
  approved: ['Approved', Check, 'succeeded'],
  rejected: ['Rejected', X, 'failed'],
  edited: ['Edited', Pencil, 'running'],
  write: ['Write', PenLine],
  resolved: ['Settled', Check, 'running'],
  budget: ['Budget set', Wallet, 'running'],
  paused: ['Paused', Pause],
  resumed: ['Resumed', Play],
  'cancel-requested': ['Cancelled', X, 'failed'],
  'replan-requested': ['Revision asked for', ClipboardList],
  replanned: ['Revised', ClipboardList, 'running'],
  retried: ['Retried', RotateCw, 'running'],
  ended: ['Ended', Flag],
};

function wordsOf({ type, outcome, version, budgetUsd, state, action }: Told): string {
  const isAboutPlan = type === 'planned' || type === 'replanned';
  const detail = [
    outcome && OUTCOMES[outcome],
    isAboutPlan && `version ${version}`,
    state,
    action,
    budgetUsd !== undefined && usd(budgetUsd),
  ];
  return [LOOKS[type][0], detail.filter(Boolean).join(', ')].filter(Boolean).join(': ');
}

function Actor({ name, verified }: NonNullable<Told['actor']>): VNode {
  return (
    <span>
      by <bdi class="strong">{visible(name)}</bdi>{' '}
      {verified && <BadgeCheck class="verified" role="img" aria-label="verified" />}
      {verified === false && <small title="The sender gave this name, and nothing vouches for it.">unverified</small>}
    </span>
  );
}

interface EventListProps<T> {
  events: T[];
  exact?: boolean;
  /** What else is shown of an event, beside its words and below them. */
  beside?(event: T): ComponentChildren;
  below?(event: T): ComponentChildren;
}

export function EventList<T extends Told>({ events, exact, beside, below }: EventListProps<T>): VNode {
  return (
    <ol class="events">
      {events.map((event, at) => {
        const { seq, type, time, actor, comment, target, item, outcome, state, approvals = [] } = event;
        const [, Icon, tone = 'pending'] = LOOKS[type];
        const approved = approvals.map(({ taskId, by = [] }) =>
          by.length > 0 ? `${taskId} by ${by.join(', ')}` : taskId,
        );
        return (
          <li key={seq || `earlier ${at}`}>
            <span
              class={`emblem ${outcome === 'done' ? 'succeeded' : (outcome?.replace('kept', 'skipped') ?? state ?? tone)}`}
            >
              <Icon />
            </span>
            <div>
              <p class="line">
                <strong>{wordsOf(event)}</strong>
                {beside?.(event)}
                {actor && <Actor {...actor} />}
                <Time at={time} exact={exact} />
              </p>
              {target && (
                <p class="meta">
                  <span>{visible(target)}</span>
                  {item && <span>{visible(item)}</span>}
                  {approved.length > 0 && <span>approved at {approved.join('; ')}</span>}
                </p>
              )}
              {comment && type !== 'gate-opened' && <blockquote class="text">{visible(comment)}</blockquote>}
              {below?.(event)}
            </div>
          </li>
        );
      })}
    </ol>
  );
}
