import { definitionOf } from '../../plan/task-types/index.js';
import { fit } from '../style.js';
import { type Box, markedTitle, type Picture } from './fold.js';
import { LIGHT, STATUS_COLOURS } from './palette.js';

const KEYWORD =
  /^(?:end|graph|subgraph|flowchart|style|linkStyle|class|classDef|click|call|href|default|\w*direction|interpolate|accTitle|accDescr|o|x|v)$/i;

/** Mermaid reads a label as HTML, Markdown and TeX, so all but plain words become entity codes. */
function escapeMermaid(text: string): string {
  const unsafe =
    /[^\p{L}\p{M}\p{N} ,._·…✓✗▸×–?!-]|(?<![\p{L}\p{N}])_|_(?![\p{L}\p{N}])|(?<=^\d+)\.|^-|(?<=direction) /gu;
  // It finds `$$` even in codes, and takes any line with `direction TB` in it for a statement.
  return fit(text, 140)
    .replace(/\$(?=\$)/g, '$\u200b')
    .replace(unsafe, (character) => `#${character.codePointAt(0)};`);
}

function nodeNames(boxes: Box[]): string[] {
  const taken = new Set<string>();
  return boxes.map(({ title }, at) => {
    const plainName = title.replaceAll('-', '_');
    const usable =
      /^[A-Za-z]\w*$/.test(plainName) &&
      !KEYWORD.test(plainName) &&
      !taken.has(plainName) &&
      !plainName.startsWith('task__');
    taken.add(plainName);
    return usable ? plainName : `task__${at}`;
  });
}

function nodeShape({ members, gate }: Box): [open: string, close: string] {
  if (members.length > 1) return ['[[', ']]'];
  if (gate) return ['([', '])'];
  return members[0] && definitionOf(members[0].task).branches ? ['{{', '}}'] : ['[', ']'];
}

export function renderMermaid({ boxes, arrows }: Picture): string {
  const names = nodeNames(boxes);
  const lines = boxes.map((box, at) => {
    const [open, close] = nodeShape(box);
    const subtitle = box.subtitle + (box.writes ? ' · writes' : '');
    return `${names[at]}${open}"${escapeMermaid(markedTitle(box))}<br>${escapeMermaid(subtitle)}"${close}`;
  });
  for (const { from, to, label } of arrows) lines.push(`${names[from]} -->${label ? `|${label}|` : ''} ${names[to]}`);
  const critical = arrows.flatMap((arrow, at) => (arrow.critical ? [at] : []));
  if (critical.length > 0) lines.push(`linkStyle ${critical.join(',')} stroke:${LIGHT.critical},stroke-width:3px`);
  for (const [status, { fill, stroke }] of Object.entries(STATUS_COLOURS)) {
    const members = names.filter((_, at) => boxes[at]!.status === status);
    if (members.length === 0) continue;
    lines.push(`classDef ${status} fill:${LIGHT[fill]},stroke:${LIGHT[stroke]},color:${LIGHT.text}`);
    lines.push(`class ${members.join(',')} ${status}`);
  }
  return ['flowchart TD', ...lines].join('\n  ');
}
