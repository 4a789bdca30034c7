// The line that says where a response came from. docs/http.md describes Cache-Status.

import { element } from './element.js';
import { words } from './words.js';

export function sourceNote(response, time, hasParts) {
  const status = response.headers.get('Cache-Status');
  const [, detail] = /detail=(\w+)/.exec(status) || [];
  const mayBeStale = /fwd=stale/.test(status);
  // detail=stale with fwd=stale is an expired entry or the last local copy, and may not be rebuilt
  // soon.
  const source = words.sources[detail === 'stale' && mayBeStale ? 'old' : detail];
  // For a compound response, the header names only the most distant source of any part.
  const isPartly = hasParts && detail !== 'nginx' && detail !== 'local';
  return source && element('p.source', { 'data-source': detail },
    words.source(source, time, isPartly), mayBeStale && words.possiblyStale);
}

export function staleNote() {
  return element('p.source', {}, words.possiblyStale);
}
