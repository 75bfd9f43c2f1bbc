// A plan for its reviewer: the price, what is new, what it changes outside, and then every step.
import type { VNode } from 'preact';
import type { Review } from '../../operations/console/plans.js';
import type { Work } from '../../src/contract/status.js';
import { plural, seconds, thousands, usd } from '../../src/text/format.js';
import type { Outline, Revision, TextChange } from '../../src/views/outline.js';
import { visible } from '../parts/text.js';
import { Card, Facts, Scroller, Stat } from '../parts/layout.js';
import { Listed, Step } from './steps.js';

const KINDS = { added: ['Added', 'succeeded'], changed: ['Changed', 'waiting'], removed: ['Removed', 'failed'] };

function priceChange(now: number, was: number): string {
  if (Math.abs(now - was) < 1e-6) return 'as before';
  return `${usd(Math.abs(now - was))} ${now > was ? 'more' : 'less'} than before`;
}

export function Price({ outline, revision }: Review): VNode {
  const { estimate, budgetUsd, writes, gates, steps } = outline;
  const was = revision?.estimate?.costUsd;
  return (
    <div class="stats">
      <Stat label="Likely cost" value={usd(estimate.costUsd.expected)}>
        {was && <small class="strong">{priceChange(estimate.costUsd.expected, was.expected)}</small>}
        <small>
          At most {usd(estimate.costUsd.max)}
          {was && usd(was.max) !== usd(estimate.costUsd.max) && ` (was ${usd(was.max)})`}. Budget {usd(budgetUsd)}.
        </small>
      </Stat>
      <Stat label="Likely time" value={seconds(estimate.seconds.expected)}>
        <small>Nine times in ten, within {seconds(estimate.seconds.p90)}.</small>
      </Stat>
      <Stat label="Steps" value={thousands(steps.total)}>
        <small>
          {writes.total > 0 ? plural(writes.total, 'change') : 'No changes'} outside.{' '}
          {gates > 0 ? plural(gates, 'question') : 'No questions'} on the way.
        </small>
      </Stat>
    </div>
  );
}

function Changes({ of }: { of: TextChange[] }): VNode {
  return (
    <dl class="changes">
      {of.map(({ field, before, after }) => (
        <div key={field}>
          <dt>{field}</dt>
          <dd>
            {before !== undefined && <del>{visible(before)}</del>}
            {after !== undefined && <ins>{visible(after)}</ins>}
          </dd>
        </div>
      ))}
    </dl>
  );
}

function Diff({ revision: { from, kept, changes, settings }, reason }: { revision: Revision; reason?: string }): VNode {
  return (
    <Card
      flush
      title={`What differs from version ${from ?? 1}`}
      aside={<span class="muted">{plural(kept, 'step')} unchanged</span>}
    >
      {reason && <p class="inset ruled">Why: {visible(reason)}</p>}
      <Listed some={changes} noun="change">
        {({ kind, step, fields }) => (
          <>
            <span class={`badge ${KINDS[kind][1]}`}>{KINDS[kind][0]}</span>
            <Step step={step}>{fields.length > 0 && <Changes of={fields} />}</Step>
          </>
        )}
      </Listed>
      {settings.length > 0 && (
        <div class="inset">
          <strong>Settings</strong>
          <Changes of={settings} />
        </div>
      )}
    </Card>
  );
}

function WorkDone({ work }: { work: Work[] }): VNode {
  return (
    <Card flush title="Already done">
      <Scroller label="Work that is already done">
        <table class="grid">
          <thead>
            <tr>
              <th>Step</th>
              <th class="number">Done, and kept</th>
              <th class="number">Perhaps done</th>
              <th class="number">Left to do</th>
            </tr>
          </thead>
          <tbody>
            {work.map(({ taskId, done, unsure, left }) => (
              <tr key={taskId}>
                <td>{taskId}</td>
                <td class="number">{thousands(done)}</td>
                <td class="number">{thousands(unsure)}</td>
                <td class="number">{left === undefined ? 'not known yet' : thousands(left)}</td>
              </tr>
            ))}
          </tbody>
        </table>
      </Scroller>
      {work.some(({ unsure }) => unsure > 0) && (
        <p class="inset muted">Approving takes what is perhaps done as done.</p>
      )}
    </Card>
  );
}

export function Steps({ outline: { writes, steps } }: { outline: Outline }): VNode {
  return (
    <>
      {writes.total > 0 && (
        <Card flush title="What it changes outside">
          <Listed some={writes} noun="change">
            {(write) => <Step step={{ ...write, writes: false, after: [] }} notes={write.notes} />}
          </Listed>
        </Card>
      )}
      <Card flush title="Step by step">
        <Listed some={steps} noun="step" numbered>
          {(step) => <Step step={step} />}
        </Listed>
      </Card>
    </>
  );
}

export function PlanReview({ review, work = [] }: { review: Review; work?: Work[] }): VNode {
  const { outline, revision } = review;
  return (
    <>
      <Price {...review} />
      {revision && <Diff revision={revision} reason={outline.reason} />}
      {work.length > 0 && <WorkDone work={work} />}
      <Steps outline={outline} />
      {outline.inputs.length > 0 && (
        <Card title="Inputs">
          <Facts of={outline.inputs.map(([name, text]) => [name, visible(text)])} />
        </Card>
      )}
      {outline.notes.length > 0 && (
        <Card title="The planner’s notes">
          <ul class="bullets">
            {outline.notes.map((note, at) => (
              <li key={at}>{visible(note)}</li>
            ))}
          </ul>
        </Card>
      )}
    </>
  );
}
