// The badges, and the table of entities.

import { element } from './element.js';

const part = (id) => document.getElementById(id);
const count = (number, one, many = `${one}s`) => `${number.toLocaleString()} ${number === 1 ? one : many}`;

function showBadges({ feedSource, health, metrics }) {
  const judged = (text, isGood) => element(isGood ? 'span.badge.good' : 'span.badge.bad', {}, text);
  const server = (name, state) => judged(`${name} ${state === 'away' ? 'down' : state}`, state === 'up');
  part('health').replaceChildren(
    server('Redis', health.redis),
    server('MySQL', health.mysql),
    judged(`feed from ${feedSource}: ${health.feed}, lag ${metrics.feed_lag_seconds.toFixed(1)} s`,
      health.feed === 'on' && metrics.feed_lag_seconds < 1),
    judged(`audit: ${metrics.audit_wrong_total} wrong of ${metrics.audit_checked_total}`, !metrics.audit_wrong_total),
    element('span.badge', {}, count(metrics.sweeps_total, 'flush', 'flushes')),
    element('span.badge', {}, `${count(metrics['reads_total{source="nginx"}'], 'hit')} in nginx's module`));
}

// Entities that have a problem are listed first.
function showEntities({ entities, kinds, health, metrics }) {
  const causes = new Map(Object.entries(health.bypassed || {}));
  const usual = health.redis === 'away' ? 'MySQL, where Redis is down' : 'the cache';
  const rows = entities.map((name, at) => {
    const source = health.mysql === 'away' ? 'the cache alone'
      : causes.has(name) ? `MySQL: ${causes.get(name)}` : usual;
    const lag = metrics[`entity_lag_seconds{entity="${name}"}`];
    return element(causes.has(name) || lag >= 1 ? 'tr.troubled' : 'tr', {},
      ...[name, kinds[at], `${lag.toFixed(2)} s`, source].map((text) => element('td', {}, text)));
  });
  part('entities').replaceChildren(...rows.sort((a, b) => b.classList.length - a.classList.length));
}

// A reload of the configuration may change the names of the entities.
function offerNames(names) {
  const select = part('lookup').entity;
  if (String(names) !== String([...select].map((option) => option.value))) {
    select.replaceChildren(...names.map((name) => new Option(name, name, false, name === select.value)));
  }
}

export function showStatus(status) {
  showBadges(status);
  showEntities(status);
  offerNames(status.entities);
  part('hot-count').textContent = ['pinned', 'promoted']
    .map((kind) => `${status.metrics[`hot_ids{kind="${kind}"}`]} ${kind}`).join(', ');
}
