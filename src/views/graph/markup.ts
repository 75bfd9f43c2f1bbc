import { plain } from '../../text/format.js';

/** Text that is known to be markup. Only `markup` makes it, so nothing else reaches a page unescaped. */
class Markup {
  constructor(readonly source: string) {}
}

export type { Markup };
export type Content = Markup | string | number | false | undefined | Content[];

export function toMarkup(content: Content): string {
  if (content instanceof Markup) return content.source;
  if (Array.isArray(content)) return content.map(toMarkup).join('');
  if (content === false || content === undefined) return '';
  if (typeof content === 'number') return String(Number(content.toFixed(2)));
  // XML has no way to write the first kind of character.
  return plain(content)
    .replace(/[\p{Surrogate}\ufffe\uffff]/gu, '\ufffd')
    .replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

/** A template for HTML or SVG in which every value is text, unless it is itself markup. */
export function markup(strings: readonly string[], ...values: Content[]): Markup {
  return new Markup(strings.map((part, at) => part + toMarkup(values[at])).join(''));
}

/** For our own style sheets and scripts. */
export function trusted(source: string): Markup {
  return markup([source]);
}
