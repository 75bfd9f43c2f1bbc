// An interview as a conversation in the terminal.
import * as prompts from '@clack/prompts';
import type { Interview } from '../client.js';
import type { TurnOptions } from '../src/interview/io/client.js';
import type { InterviewStatus, Question } from '../src/interview/messages.js';
import { choiceLetter } from '../src/interview/replies.js';
import { phaseHeading, renderMessage } from '../src/interview/view.js';
import { painter } from '../src/views/style.js';
import { oneLine, plain } from '../src/text/format.js';
import { viewOf } from './output.js';

class Left extends Error {}

const OTHER = '';

function given(answer: string | symbol): string {
  if (typeof answer === 'symbol') throw new Left();
  return answer;
}

async function write(message: string, list: boolean | undefined, initialValue: string | undefined): Promise<string> {
  if (list) {
    const placeholder = 'One a line. Enter twice ends the list, even an empty one.';
    return given(await prompts.multiline({ message, initialValue, placeholder })).trim() || 'none';
  }
  const validate = (text = ''): string | undefined => (text.trim() === '' ? 'Say something, or /help.' : undefined);
  return given(await prompts.text({ message, initialValue, validate }));
}

/** `refused` is what the user wrote last time, offered again so that it need not be typed twice. */
async function put(
  { text, choices, closed, recommended = 0, list, current }: Question,
  refused?: string,
): Promise<string> {
  const message = oneLine(text);
  if (choices.length === 0) return write(message, list, refused ?? (current && plain(current)));
  const options = choices.map((choice, index) => ({ value: choiceLetter(index), label: oneLine(choice) }));
  const other = {
    value: OTHER,
    label: closed ? 'A command, such as /back…' : 'In my own words…',
    hint: closed ? undefined : 'or a command, such as /back',
  };
  const choice = given(
    await prompts.select({ message, options: [...options, other], initialValue: choiceLetter(recommended) }),
  );
  return choice === OTHER ? write('Go ahead', false, undefined) : choice;
}

async function answerTo({ questions }: InterviewStatus, refused?: string): Promise<string> {
  const answers: string[] = [];
  for (const question of questions) {
    const answer = await put(question, refused);
    if (answer.startsWith('/')) return answer;
    answers.push(answer);
  }
  return answers.join('\n');
}

/** Shows what the worker is doing, and lets Ctrl-C end the waiting. */
async function waitFor<T>(call: (options: TurnOptions) => Promise<T>): Promise<T> {
  const left = new AbortController();
  const leave = (): void => left.abort();
  const { dim } = painter(viewOf(process.stdout));
  const began = Date.now();
  process.once('SIGINT', leave);
  const show = (line: string): void => void process.stdout.write(`\r\u001b[K${line}`);
  try {
    return await call({
      signal: left.signal,
      onWork: ({ message }) => show(dim(`│  ${oneLine(message)}… ${Math.floor((Date.now() - began) / 1000)}s`)),
    });
  } catch (thrown) {
    throw left.signal.aborted ? new Left() : thrown;
  } finally {
    show('');
    process.off('SIGINT', leave);
  }
}

/** Gives the last status, or nothing if the user leaves before the end. */
export async function converse(interview: Interview): Promise<InterviewStatus | undefined> {
  const view = viewOf(process.stdout);
  const { bold, dim } = painter(view);
  prompts.intro(
    `${bold(oneLine(interview.id))}  ${dim('/help lists the commands. Ctrl-C leaves, and keeps your place.')}`,
  );
  try {
    let status = await waitFor((options) => interview.turn(options));
    let heading = '';
    let shown = 0;
    let refused: string | undefined;
    for (;;) {
      if (phaseHeading(status) !== heading) prompts.log.step(bold(phaseHeading(status)));
      heading = phaseHeading(status);
      if (status.turn !== shown && status.message !== '') prompts.log.message(renderMessage(status.message, view));
      if (status.outcome) {
        prompts.outro('The plan and the todos are ready.');
        return status;
      }
      const { turn } = status;
      const text = await answerTo(status, refused);
      const next = await waitFor((options) => interview.answer(text, { ...options, turn }));
      if (next.refusal !== undefined) prompts.log.warn(renderMessage(next.refusal, view));
      refused = next.verdict === 'unclear' && !text.startsWith('/') ? text : undefined;
      shown = turn;
      status = next;
    }
  } catch (thrown) {
    if (!(thrown instanceof Left)) throw thrown;
    prompts.outro('Paused.');
    return undefined;
  }
}
