// One id's three copies side by side, each marked where it differs from MySQL.

import { element } from './element.js';

export const seconds = (ms) => `${(ms / 1000).toFixed(1)} s`;

const isKnown = (copy) => ['row', 'no row'].includes(copy.state);

// A row is shown with a line for each field, and a list with a line for each row. A NULL field is
// absent from its row.
function linesOf(copy, truth, others) {
  const isList = Array.isArray(copy.row);
  const names = new Set([copy, ...others].flatMap((each) => Object.keys(each.row || {})));
  return [...(copy.row ? names : [])].map((name) => {
    const [text, right] = [copy, truth].map(({ row = {} }) => JSON.stringify(row[name]) || (isList ? 'no row' : 'NULL'));
    const differs = isKnown(truth) && (!truth.row || text !== right);
    return element(differs ? 'p.differs' : 'p', {}, `${isList ? Number(name) + 1 : name}: ${text}`);
  });
}

function verdictOf(copy, truth, lines) {
  if (copy === truth || !isKnown(copy)) {
    return element('p.verdict.quiet', {}, copy.cause || '\u00a0');
  }
  if (!isKnown(truth)) {
    return element('p.verdict.quiet', {}, 'Cannot be compared with MySQL');
  }
  const difference = copy.state !== truth.state
    ? (copy.row ? 'Differs: MySQL has no such row' : 'Differs: a negative entry, but MySQL has the row')
    : lines.some((line) => line.matches('.differs')) && 'Differs from MySQL';
  return element(difference ? 'p.verdict.differs' : 'p.verdict.quiet', {}, difference || 'Same as MySQL');
}

function showCopy(title, copy, truth, others) {
  const state = Array.isArray(copy.row) ? `${copy.row.length} ${copy.row.length === 1 ? 'row' : 'rows'}` : copy.state;
  const notes = [state, copy.hot && 'hot', 'age' in copy && `${seconds(copy.age)} old`,
    copy.current === false && 'no longer served', 'expiresIn' in copy && `expires in ${seconds(copy.expiresIn)}`,
    'ttl' in copy && `TTL ${seconds(copy.ttl)}`];
  const lines = linesOf(copy, truth, others);
  return element('div.copy', {},
    element('h3', {}, `${title} `, element('small', {}, notes.filter(Boolean).join(', '))),
    verdictOf(copy, truth, lines),
    element('div.lines', {}, ...lines));
}

export function showCopies({ local, redis, mysql }) {
  return element('div.columns', {}, ...Object.entries({ 'Local cache': local, Redis: redis, MySQL: mysql })
    .map(([title, copy]) => showCopy(title, copy, mysql, [mysql, redis, local])));
}
