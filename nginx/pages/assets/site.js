// What the pages share.

import { element } from './element.js';
import { words } from './words.js';

const PATIENCE_MS = 8000;

export function show(...nodes) {
  document.querySelector('main').replaceChildren(...nodes.filter(Boolean));
}

// Resolves to the envelope, with the response beside it. Rejects if the service is down.
export async function ask(path) {
  const signal = AbortSignal.timeout(PATIENCE_MS);
  const response = await fetch(`/api${path}`, { cache: 'no-store', signal });
  if (response.status >= 500 || response.headers.has('Retry-After')) {
    throw new Error(`${path}: ${response.status}`);
  }
  return { ...(await response.json()), response };
}

function showState(title, hint, action) {
  document.title = title;
  show(element('section.state', {}, element('h1', {}, title), element('p', {}, hint), action));
}

export function showNotFound() {
  showState(words.notFound, words.notFoundHint, element('a.button', { href: '/' }, words.home));
}

// Runs `render`, and offers to run it again if that fails.
export function start(render) {
  render().catch(() => {
    const retry = element('button.button', {}, words.retry);
    retry.addEventListener('click', () => start(render));
    showState(words.down, words.downHint, retry);
  });
}

export function picturesOf(shop) {
  return (shop.images || '').split(',').map((url) => url.trim()).filter(Boolean);
}

export function picture(url) {
  const image = element('img', { src: url, alt: '' });
  image.addEventListener('error', () => { image.src = '/assets/pictures/front.svg'; }, { once: true });
  return image;
}

export function rating(shop) {
  const stars = (shop.score / 10).toFixed(1);
  const bar = element('span.stars', { role: 'img', 'aria-label': words.stars(stars) }, '★★★★★');
  bar.style.setProperty('--filled', `${shop.score * 2}%`);
  return element('p.rating', {}, bar, element('b', {}, stars),
    element('span', {}, words.reviews(shop.comments)));
}
