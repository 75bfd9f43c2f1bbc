// The compiler does not emit this file, so an unlisted code is an error in our source and in nobody else's.
import './codes.js';

declare module './codes.js' {
  interface CodeRules {
    listedOnly: true;
  }
}
