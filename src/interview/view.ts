import type { InterviewStatus, Question } from './messages.js';
import { choiceLetter } from './replies.js';
import { painter, paragraphs, type ViewOptions, widthOf } from '../views/style.js';
import { oneLine, plain } from '../text/format.js';

/** Breaks at spaces, and lines a list item's later lines up with its first word. */
function wrapped(line: string, width: number): string[] {
  const lead = /^\s*(?:(?:[-*]|\d+\.) (?:\[ \] )?)?/.exec(line)![0];
  const lines = [lead];
  for (const [index, word] of line.slice(lead.length).split(' ').entries()) {
    if (index > 0 && lines.at(-1)!.length + word.length >= width) lines.push(' '.repeat(lead.length) + word);
    else lines[lines.length - 1] += (index > 0 ? ' ' : '') + word;
  }
  return lines;
}

/** The little Markdown that an interview speaks, for a terminal. */
export function renderMessage(markdown: string, options: ViewOptions = {}): string {
  const { bold, cyan } = painter(options);
  const width = Math.min(widthOf(options), 110) - 4;
  const lines = plain(markdown)
    .split('\n')
    .map((line) => wrapped(line.replace(/^#{1,6} (.*)/, '**$1**'), width).join('\n'));
  return lines
    .map((line) =>
      line.replace(/\*\*([^*]+)\*\*/g, (_, text) => bold(text)).replace(/`([^`]+)`/g, (_, text) => cyan(text)),
    )
    .join('\n');
}

export function phaseHeading({ phase, title }: InterviewStatus): string {
  return `Phase ${phase} of 10 · ${title}`;
}

function questionLines(
  { text, choices, recommended, list, current }: Question,
  number: string,
  options: ViewOptions,
): string[] {
  const { bold, dim } = painter(options);
  const mark = (index: number): string => (index === recommended && choices.length > 1 ? dim(' (recommended)') : '');
  return [
    bold(number + oneLine(text)) + (list ? dim(' (one a line)') : ''),
    ...choices.map((choice, index) => `  ${choiceLetter(index)}) ${oneLine(choice)}${mark(index)}`),
    ...(current === undefined
      ? []
      : [
          'Now:',
          ...plain(current)
            .split('\n')
            .map((line) => `  ${line}`),
        ]),
  ];
}

export function renderTurn(status: InterviewStatus, options: ViewOptions = {}): string {
  const { message, questions } = status;
  return paragraphs(
    [painter(options).bold(phaseHeading(status))],
    message === '' ? [] : [renderMessage(message, options)],
    ...questions.map((question, index) =>
      questionLines(question, questions.length > 1 ? `${index + 1}. ` : '', options),
    ),
  );
}
