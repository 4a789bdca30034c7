import { startCharts } from './charts.js';
import { element } from './element.js';
import { parse } from './json.js';

const PERIOD_MS = 1000;
const DONE = { pin: 'Pinned', cool: 'Cooled', purge: 'Purged' };
const part = (id) => document.getElementById(id);
const seconds = (ms) => `${(ms / 1000).toFixed(1)} s`;
let addReading = null;

async function call(path, method = 'GET') {
  const headers = { Authorization: `Bearer ${sessionStorage.token}` };
  const response = await fetch(`/admin/api/${path}`, { method, headers, signal: AbortSignal.timeout(8000) });
  const { success, data, errorMsg } = parse(await response.text());
  if (response.headers.has('WWW-Authenticate')) {
    delete sessionStorage.token;
  }
  if (!success) {
    throw new Error(errorMsg);
  }
  return data;
}

// A copy is a row, shown a field to a line, or a list, shown a row to a line.
function showCopy(title, copy, truth) {
  const isList = Array.isArray(copy.row);
  const state = isList ? `${copy.row.length} ${copy.row.length === 1 ? 'row' : 'rows'}` : copy.state;
  const notes = [state, copy.hot && 'hot', 'age' in copy && `${seconds(copy.age)} old`,
    copy.current === false && 'no longer served', 'expiresIn' in copy && `expires in ${seconds(copy.expiresIn)}`,
    'ttl' in copy && `TTL ${seconds(copy.ttl)}`];
  return element('div.copy', {},
    element('h3', {}, `${title} `, element('small', {}, notes.filter(Boolean).join(', '))),
    element('div.lines', {}, ...Object.entries(copy.row || {}).map(([name, value]) => {
      const text = JSON.stringify(value);
      const differs = truth.row && text !== JSON.stringify(truth.row[name]);
      return element(differs ? 'p.differs' : 'p', {}, `${isList ? Number(name) + 1 : name}: ${text}`);
    })));
}

// An id is spelled as in a URL, so its commas and escapes stay. What else was typed is escaped.
function pathOf(entity, id) {
  // "%" is the id of an empty text.
  if (/^(%|(\.|%2e){0,2})$/i.test(id)) {
    throw new Error(`The id "${id}" cannot stand in a URL's path.`);
  }
  return `${entity}/${id.replace(/[^%,]+|%(?![0-9a-f]{2})/gi, encodeURIComponent)}`;
}

async function act(entity, id, action) {
  try {
    const path = pathOf(entity, id);
    if (action) {
      await call(`${path}/${action}`, 'POST');
    }
    const { local, redis, mysql } = await call(path);
    part('copies').replaceChildren(showCopy('Local cache', local, mysql), showCopy('Redis', redis, mysql),
      showCopy('MySQL', mysql, mysql));
    part('outcome').textContent = `${DONE[action] || 'Looked up'} ${entity} ${id}`
      + (mysql.state === 'no row' ? ', which has no row.' : '.');
  } catch (error) {
    part('copies').replaceChildren();
    part('outcome').textContent = error.message;
  }
}

function hotRow({ entity, id }) {
  const buttons = ['', 'pin', 'cool', 'purge'].map((action) => {
    const button = element('button', { value: action }, action || 'look up');
    button.addEventListener('click', () => act(entity, id, action));
    return button;
  });
  return element('tr', { 'data-key': `${entity} ${id}` }, element('td', {}, `${entity} ${id}`),
    element('td', {}), element('td', {}), element('td', {}), element('td', {}, ...buttons));
}

// A row stays where it is, so that its buttons do not move from under the pointer or lose focus.
function showHot(hot) {
  const rows = new Map([...part('hot').rows].map((row) => [row.dataset.key, row]));
  hot.forEach((each) => {
    const row = rows.get(`${each.entity} ${each.id}`) || part('hot').appendChild(hotRow(each));
    rows.delete(row.dataset.key);
    [each.kind, each.rate.toLocaleString(), 'expiresIn' in each ? seconds(each.expiresIn) : each.state]
      .forEach((text, at) => { row.cells[at + 1].textContent = text; });
  });
  rows.forEach((row) => row.remove());
}

function showStatus({ entities, health, metrics }) {
  part('board').hidden = false;
  if (!addReading) {
    addReading = startCharts();
    part('lookup').entity.append(...entities.map((name) => element('option', {}, name)));
  }
  addReading(metrics);
  const badge = (text, isGood) => element(isGood ? 'span.badge' : 'span.badge.bad', {}, text);
  part('health').replaceChildren(
    badge(`Redis ${health.redis}`, health.redis === 'up'),
    badge(`MySQL ${health.mysql}`, health.mysql === 'up'),
    badge(`feed ${health.feed}, lag ${metrics.feed_lag_seconds.toFixed(1)} s`,
      health.feed === 'on' && metrics.feed_lag_seconds < 1),
    badge(`audit: ${metrics.audit_wrong_total} wrong of ${metrics.audit_checked_total}`, !metrics.audit_wrong_total));
  part('hot-count').textContent = ['pinned', 'promoted']
    .map((kind) => `${metrics[`hot_ids{kind="${kind}"}`]} ${kind}`).join(', ');
}

async function poll() {
  if (sessionStorage.token) {
    try {
      showStatus(await call('status'));
      showHot(await call('hot'));
      part('problem').textContent = '';
    } catch (error) {
      part('problem').textContent = error.message;
    }
  }
  part('login').hidden = Boolean(sessionStorage.token);
  if (sessionStorage.token) {
    setTimeout(poll, PERIOD_MS);
  } else {
    part('board').hidden = true;
  }
}

part('login').addEventListener('submit', (event) => {
  event.preventDefault();
  // A header carries bytes, so the token goes as UTF-8.
  sessionStorage.token = String.fromCharCode(...new TextEncoder().encode(event.target.token.value.trim()));
  event.target.reset();
  event.target.hidden = true;
  poll();
});

part('lookup').addEventListener('submit', (event) => {
  event.preventDefault();
  act(event.target.entity.value, event.target.key.value.trim(), event.submitter.value);
});

poll();
