import { useMutation } from '@tanstack/preact-query';
import { Download as Icon } from 'lucide-preact';
import type { ComponentChildren, VNode } from 'preact';
import { toast } from '../parts/toasts.js';

export function Download({
  file,
  get,
  children,
}: {
  file: string;
  get(): Promise<{ text: string }>;
  children: ComponentChildren;
}): VNode {
  const saving = useMutation({
    mutationFn: get,
    onSuccess({ text }) {
      const href = URL.createObjectURL(new Blob([text], { type: 'application/octet-stream' }));
      Object.assign(document.createElement('a'), { href, download: file }).click();
      URL.revokeObjectURL(href);
    },
    onError: ({ message }) => toast(message),
  });
  return (
    <button class="button" disabled={saving.isPending} onClick={() => saving.mutate()}>
      <Icon />
      {children}
    </button>
  );
}
