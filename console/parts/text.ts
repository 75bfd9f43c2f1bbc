import { plain } from '../../src/text/format.js';

/** Control codes and direction overrides are spelt out, so that one text cannot pose as another. */
export function visible(text: string): string {
  const spell = (mark: string): string => `\\u${mark.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return text.replace(/[\p{Cc}\p{Cf}]/gu, (mark) => (mark === '\r' || plain(mark) ? mark : spell(mark)));
}

export function nameOf({ id, goal }: { id: string; goal: string }): string {
  return visible(goal || id);
}
