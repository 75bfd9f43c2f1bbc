// The bodies that webhooks are sent.
import { clip } from '../plan/json.js';
import { consoleLink } from '../contract/links.js';
import type { Ended, Notice, Notices } from '../contract/notices.js';
import type { Waiting, WaitReason } from '../contract/status.js';
import { plain, plural, usd } from '../text/format.js';
import { commandLine } from './style.js';

export interface Subject extends Omit<Notices, 'notices'> {
  serverUrl?: string;
}

/** Those that release 0.1.0 had. */
const PLAIN_FIELDS = [
  'taskId',
  'reason',
  'message',
  'gate',
  'data',
  'options',
  'approvers',
  'quorum',
  'votes',
  'until',
];

/** Slack takes 3,000 characters in a section, and escaping can make five of one. */
const SLACK_TEXT = 590;
const SLACK_NOTICES = 10;

const WAITS_FOR: Record<WaitReason, string> = {
  review: 'a review of its plan',
  approval: 'an approval',
  decision: 'a decision',
  'unknown-outcome': 'someone to say whether a write happened',
  'manual-retry': 'someone to retry a task',
  budget: 'a larger budget',
  'retry-at': 'its next attempt',
};

export function plainBody({ runId, goal }: Subject, waiting: Waiting): object {
  const fields = Object.entries(waiting).filter(([name]) => PLAIN_FIELDS.includes(name));
  return { event: 'gate-opened', runId, goal, ...Object.fromEntries(fields) };
}

function questionIn(notice: Notice): string | undefined {
  return 'waiting' in notice && notice.waiting.reason !== 'retry-at' ? notice.waiting.taskId : undefined;
}

export function jsonBody({ runId, goal, serverUrl }: Subject, notice: Notice): object {
  const { id, time } = notice;
  const common = { id, time, runId, goal, url: serverUrl && consoleLink(serverUrl, runId, questionIn(notice)) };
  if ('ended' in notice) return { event: 'ended', ...common, ...notice.ended };
  return { event: notice.waiting.gate === undefined ? 'waiting' : 'gate-opened', ...common, ...notice.waiting };
}

/** Slack reads `<!channel>` as a call to everyone, and `<URL|words>` as a link. */
function escapeSlack(text: string): string {
  return text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
}

function textOf(text: string): object {
  return { type: 'plain_text', text: escapeSlack(clip(plain(text), SLACK_TEXT)), emoji: false };
}

const section = (text: string): object => ({ type: 'section', text: textOf(text) });

function linkTo({ runId, serverUrl }: Subject, taskId?: string): object {
  if (serverUrl === undefined)
    return section(taskId === undefined ? commandLine('status', runId) : commandLine('show', runId, taskId));
  const link = `<${escapeSlack(consoleLink(serverUrl, runId, taskId))}|Open the ${taskId === undefined ? 'run' : 'question'}>`;
  return { type: 'section', text: { type: 'mrkdwn', text: link, verbatim: true } };
}

function endingLines({ spentUsd, counts, error }: Ended): string[] {
  const tally = `${plural(counts.succeeded, 'task')} succeeded and ${counts.failed} failed. Spent ${usd(spentUsd)}.`;
  return error ? [tally, error.taskId === undefined ? error.message : `${error.taskId}: ${error.message}`] : [tally];
}

function waitingLines({ taskId, reason, message, approvers, until, budgetUsd }: Waiting): string[] {
  const facts = [
    approvers && `Approvers: ${approvers.join(', ')}.`,
    budgetUsd !== undefined && `It needs a budget of at least ${usd(budgetUsd)}.`,
    until && `${reason === 'retry-at' ? 'Next attempt' : 'Expires'}: ${until}.`,
  ];
  return [message ? `${taskId}: ${message}` : taskId, facts.filter(Boolean).join(' ')].filter(Boolean);
}

function headline({ runId }: Subject, notices: Notice[]): string {
  const [first] = notices;
  if (!first || notices.length > 1) return `Run ${runId} waits in ${plural(notices.length, 'place')}`;
  if ('waiting' in first) return `Run ${runId} waits for ${WAITS_FOR[first.waiting.reason]}`;
  return `Run ${runId} ${first.ended.state === 'cancelled' ? 'was cancelled' : first.ended.state}`;
}

/** One message for waits that began together, or for an ending. Only our own link is ever markup. */
export function slackBody(subject: Subject, notices: Notice[]): object {
  const title = headline(subject, notices);
  const shown = notices.slice(0, SLACK_NOTICES).flatMap((notice) => {
    const lines = 'ended' in notice ? endingLines(notice.ended) : waitingLines(notice.waiting);
    return [...lines.map(section), linkTo(subject, questionIn(notice))];
  });
  const left = notices.length - SLACK_NOTICES;
  return {
    text: escapeSlack(clip(plain(title), SLACK_TEXT)),
    mrkdwn: false,
    unfurl_links: false,
    blocks: [
      section(title),
      ...(subject.goal.trim() ? [{ type: 'context', elements: [textOf(subject.goal)] }] : []),
      ...shown,
      ...(left > 0 ? [section(`And ${left} more.`), linkTo(subject)] : []),
    ],
  };
}
