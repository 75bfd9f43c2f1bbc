// What a run tells the webhooks that have subscribed.
import type { RunStatus, Waiting, WaitReason } from './status.js';

export type Ending = 'succeeded' | 'failed' | 'cancelled';

/** The least that can be subscribed to. */
export type Topic = WaitReason | Ending;

const GATES = ['review', 'approval', 'decision'] as const;
const WAITS = [...GATES, 'unknown-outcome', 'manual-retry', 'budget', 'retry-at'] as const;
const ENDINGS = ['succeeded', 'failed', 'cancelled'] as const;

export const EVENTS = ['gate-opened', 'waiting', 'ended', ...WAITS, ...ENDINGS] as const;

const GROUPS: Partial<Record<string, readonly Topic[]>> = { 'gate-opened': GATES, waiting: WAITS, ended: ENDINGS };

export function topicsOf(events: readonly (typeof EVENTS)[number][] = ['gate-opened']): Topic[] {
  return events.flatMap((event) => GROUPS[event] ?? (event as Topic));
}

export interface Ended extends Pick<RunStatus, 'spentUsd' | 'budgetUsd' | 'counts' | 'error'> {
  state: Ending;
}

export type News = { waiting: Waiting } | { ended: Ended };

/** `id` is the same in every attempt to deliver it. `time` is ISO text. */
export type Notice = News & { id: string; time: string };

export function topicOf(news: News): Topic {
  return 'ended' in news ? news.ended.state : news.waiting.reason;
}

export interface Notices {
  runId: string;
  goal: string;
  notices: Notice[];
}
