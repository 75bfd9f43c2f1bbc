// Shortcuts. They only move the focus or tick a box: no single key answers anything.
import type { VNode } from 'preact';
import { useEffect } from 'preact/hooks';
import { Dialog } from './parts/dialog.js';

const HELP = [
  ['/', 'Search'],
  ['j', 'Next row'],
  ['k', 'Previous row'],
  ['x', 'Select the row'],
  ['Enter', 'Open the row'],
  ['Esc', 'Close a dialog'],
  ['?', 'Show this list'],
];

function move(by: number): void {
  const links = [...document.querySelectorAll<HTMLElement>('.row-link')];
  const at = links.findIndex((link) => link.closest('li, tr')?.contains(document.activeElement));
  links[Math.max(0, at + by)]?.focus();
}

export function useShortcuts(showHelp: () => void): void {
  useEffect(() => {
    const actions: Partial<Record<string, () => void>> = {
      '/': () => document.querySelector<HTMLElement>('[type=search]')?.focus(),
      j: () => move(1),
      k: () => move(-1),
      x: () => document.activeElement?.closest('li')?.querySelector<HTMLElement>('[type=checkbox]')?.click(),
      '?': showHelp,
    };
    function onKey(event: KeyboardEvent): void {
      const isBusy = (event.target as Element).closest('input:not([type=checkbox]), textarea, select, dialog');
      const action = actions[event.key];
      if (!action || isBusy || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      action();
    }
    addEventListener('keydown', onKey);
    return () => removeEventListener('keydown', onKey);
  }, [showHelp]);
}

export function ShortcutHelp({ onClose }: { onClose(): void }): VNode {
  return (
    <Dialog title="Keyboard shortcuts" onClose={onClose}>
      <dl class="facts">
        {HELP.map(([key, does]) => (
          <div key={key}>
            <dt>
              <kbd>{key}</kbd>
            </dt>
            <dd>{does}</dd>
          </div>
        ))}
      </dl>
    </Dialog>
  );
}
