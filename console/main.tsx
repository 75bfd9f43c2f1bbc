import '@fontsource-variable/inter/wght.css';
import './styles/base.css';
import './styles/shell.css';
import './styles/parts.css';
import './styles/pages.css';
import { QueryClientProvider } from '@tanstack/preact-query';
import { options, render } from 'preact';
import { LocationProvider } from 'preact-iso';
import { App } from './app.js';
import { queries } from './live.js';
import { applyStyles } from './theme.js';

// A mutation learns of a new value in an effect. Were effects left until the next frame, a quick Enter would send the old one.
options.requestAnimationFrame = (runEffects) => queueMicrotask(runEffects);

applyStyles();
render(
  <QueryClientProvider client={queries}>
    <LocationProvider scope={/^(?!\/auth\/|\/api\/)/}>
      <App />
    </LocationProvider>
  </QueryClientProvider>,
  document.body,
);
