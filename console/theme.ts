// The console takes its colours from the graph's palette, so that the two look alike.
import { DARK, LIGHT, type Palette } from '../src/views/graph/palette.js';
import { DRAWING_STYLE } from '../src/views/graph/style.js';

export const THEMES = ['system', 'light', 'dark'] as const;

export type Theme = (typeof THEMES)[number];

export function savedTheme(): Theme {
  return THEMES.find((theme) => theme === localStorage.getItem('theme')) ?? 'system';
}

export function chooseTheme(theme: Theme): void {
  localStorage.setItem('theme', theme);
  document.documentElement.dataset['theme'] = theme;
}

export function applyStyles(): void {
  const names = Object.keys(LIGHT) as (keyof Palette)[];
  const colours = names.map((name) => `--${name}:light-dark(${LIGHT[name]},${DARK[name]})`);
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(`:root{${colours.join(';')}}${DRAWING_STYLE}`);
  document.adoptedStyleSheets = [sheet];
  document.documentElement.dataset['theme'] = savedTheme();
}
