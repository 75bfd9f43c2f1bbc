import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';

const SHOWN_MS = 6000;

let show: ((news: { text: string }) => void) | undefined;

export function toast(text: string): void {
  show?.({ text });
}

export function Toasts(): VNode {
  const [news, setNews] = useState<{ text: string }>();
  useEffect(() => {
    show = setNews;
    const timer = setTimeout(() => setNews(undefined), SHOWN_MS);
    return () => clearTimeout(timer);
  }, [news]);
  return (
    <div class="toasts" role="status">
      {news && <p>{news.text}</p>}
    </div>
  );
}
