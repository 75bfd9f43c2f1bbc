import type { VNode } from 'preact';
import type { ListedQuestion } from '../../operations/console/lists.js';
import { asText, clip, isObject, type Json } from '../../src/plan/json.js';
import { plural } from '../../src/text/format.js';
import { nameOf, visible } from '../parts/text.js';
import { approverName, Reason, REASONS, Time } from '../parts/labels.js';
import { questionPath } from '../paths.js';
import { headline, reviewReasons } from '../question/rights.js';

export const idOf = ({ runId, taskId, reason }: ListedQuestion): string => JSON.stringify([runId, taskId, reason]);

function inBrief(value: Json): string {
  if (Array.isArray(value)) return plural(value.length, 'row');
  if (!isObject(value)) return value === null ? '' : asText(value);
  return Object.entries(value)
    .map(([name, field]) => `${name}: ${Array.isArray(field) ? inBrief(field) : asText(field)}`)
    .join(', ');
}

/** As much of its data as fits on a line. */
export function previewOf(question: ListedQuestion): string {
  const { data, reason, message = '' } = question;
  if (reason === 'review') return visible(clip(reviewReasons(question), 200));
  if (reason !== 'approval' && reason !== 'decision') return visible(clip(message, 200));
  if (!data) return '';
  return 'value' in data ? visible(clip(inBrief(data.value), 200)) : 'Open it to see its data';
}

interface RowProps {
  question: ListedQuestion;
  selected: boolean;
  /** Absent for one that cannot be answered along with others. */
  onToggle?(): void;
}

export function QuestionRow({ question, selected, onToggle }: RowProps): VNode {
  const { runId, taskId, reason, goal, startedAt, until, quorum = 1, votes = [], approvers, earlier = [] } = question;
  const [, Icon, tone] = REASONS[reason];
  const title = visible(headline(question));
  const preview = previewOf(question);
  return (
    <li class={selected ? 'selected' : undefined}>
      <span class="tick">
        {onToggle && (
          <input type="checkbox" checked={selected} onChange={onToggle} aria-label={`Select ${taskId} of ${runId}`} />
        )}
      </span>
      <span class={`emblem wide-only ${tone}`}>
        <Icon />
      </span>
      <div class="about">
        <p class="cut">
          <a class="row-link" href={questionPath(runId, taskId)}>
            {title}
          </a>
          {preview && <bdi class="muted preview">{preview}</bdi>}
        </p>
        <p class="meta">
          <span class="cut">{nameOf({ id: runId, goal })}</span>
          <span class="cut">{taskId}</span>
          {approvers && <span class="cut">for {approvers.map(approverName).join(', ')}</span>}
          {until && (
            <span>
              expires <Time at={until} />
            </span>
          )}
        </p>
      </div>
      <div class="line">
        {earlier.some(({ type }) => type === 'rejected') && <span class="badge failed">Rejected before</span>}
        {quorum > 1 && (
          <span class="badge pending">
            {votes.length} of {quorum} approved
          </span>
        )}
        <Reason of={reason} />
        <Time at={startedAt} />
      </div>
    </li>
  );
}
