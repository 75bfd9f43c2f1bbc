// The frame around every page, and which page each address shows.
import { CalendarClock, Compass, Inbox, Keyboard, LogOut, Monitor, Moon, Play, Sun, Workflow } from 'lucide-preact';
import type { VNode } from 'preact';
import { Route, Router, useLocation } from 'preact-iso';
import { useErrorBoundary, useState } from 'preact/hooks';
import { thousands } from '../src/text/format.js';
import { InboxPage } from './inbox/index.js';
import { ShortcutHelp, useShortcuts } from './keys.js';
import { useRead } from './live.js';
import { Avatar } from './parts/labels.js';
import { Empty, Problem } from './parts/states.js';
import { toast, Toasts } from './parts/toasts.js';
import { useTitle } from './paths.js';
import { QuestionPage } from './question/index.js';
import { RunPage } from './run/index.js';
import { RunsPage } from './runs.js';
import { Session, signOut, useViewer } from './session.js';
import { StartPage } from './start/index.js';
import { chooseTheme, savedTheme, THEMES } from './theme.js';
import { TriggersPage } from './triggers.js';

const COUNT_EVERY_MS = 5000;
const THEME_ICONS = { system: Monitor, light: Sun, dark: Moon };
const SECTIONS = [
  { href: '/', name: 'Inbox', Icon: Inbox, holds: /^\/$|^\/runs\/[^/]+\/questions\// },
  { href: '/runs', name: 'Runs', Icon: Workflow, holds: /^\/runs/ },
  { href: '/start', name: 'Start', Icon: Play, holds: /^\/start/ },
  { href: '/triggers', name: 'Triggers', Icon: CalendarClock, holds: /^\/triggers/ },
];

function Navigation(): VNode {
  const { path } = useLocation();
  const { data: open } = useRead('questionCount', {}, { everyMs: COUNT_EVERY_MS });
  const current = SECTIONS.find(({ holds }) => holds.test(path));
  return (
    <nav aria-label="Sections">
      {SECTIONS.map(({ href, name, Icon }) => (
        <a key={href} href={href} aria-current={href === current?.href ? 'page' : undefined}>
          <Icon />
          {name}
          {href === '/' && open && open.count > 0 && (
            <span class="count">
              {thousands(open.count)}
              {open.atLeast && '+'}
            </span>
          )}
        </a>
      ))}
    </nav>
  );
}

function Account(): VNode {
  const { name, role } = useViewer();
  const [theme, setTheme] = useState(savedTheme);
  const [showsHelp, setShowsHelp] = useState(false);
  useShortcuts(() => setShowsHelp(true));
  const ThemeIcon = THEME_ICONS[theme];
  function nextTheme(): void {
    const next = THEMES[(THEMES.indexOf(theme) + 1) % THEMES.length]!;
    chooseTheme(next);
    setTheme(next);
  }
  return (
    <div class="account">
      <div class="who">
        <Avatar name={name} />
        <span>
          <strong class="cut">{name}</strong>
          <small>{role}</small>
        </span>
      </div>
      <div class="tools">
        <button class="icon" onClick={nextTheme} aria-label={`Theme: ${theme}`} title={`Theme: ${theme}`}>
          <ThemeIcon />
        </button>
        <button
          class="icon wide-only"
          onClick={() => setShowsHelp(true)}
          aria-label="Keyboard shortcuts"
          title="Keyboard shortcuts"
        >
          <Keyboard />
        </button>
        <button
          class="icon"
          onClick={() => void signOut().catch((error: Error) => toast(error.message))}
          aria-label="Sign out"
          title="Sign out"
        >
          <LogOut />
        </button>
      </div>
      {showsHelp && <ShortcutHelp onClose={() => setShowsHelp(false)} />}
    </div>
  );
}

function NotFound(): VNode {
  useTitle('Not found');
  return (
    <>
      <h1>Not found</h1>
      <Empty icon={Compass} title="There is no page at this address">
        Check the link, or go to the <a href="/">inbox</a>.
      </Empty>
    </>
  );
}

function Pages(): VNode {
  const [error] = useErrorBoundary() as [Error | undefined, unknown];
  if (error) return <Problem error={error} onRetry={() => location.assign('/')} retry="Go to the inbox" />;
  return (
    <Router onRouteChange={() => document.querySelector('main')?.focus({ preventScroll: true })}>
      <Route path="/" component={InboxPage} />
      <Route path="/runs" component={RunsPage} />
      <Route path="/runs/:run/questions/:task+" component={QuestionPage} />
      <Route path="/runs/:run/:tab?" component={RunPage} />
      <Route path="/start/:name?" component={StartPage} />
      <Route path="/triggers" component={TriggersPage} />
      <Route default component={NotFound} />
    </Router>
  );
}

export function App(): VNode {
  return (
    <Session>
      <div class="shell">
        <header class="side">
          <a class="skip" href="#main">
            Skip to the content
          </a>
          <a class="brand" href="/">
            <img src="/icon.svg" alt="" width="26" height="26" />
            Planwright
          </a>
          <Navigation />
          <Account />
        </header>
        <main id="main" tabIndex={-1}>
          <Pages />
        </main>
        <Toasts />
      </div>
    </Session>
  );
}
