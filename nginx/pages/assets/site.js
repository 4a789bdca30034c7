// What the pages share.

import { element } from './element.js';
import { parse } from './json.js';
import { words } from './words.js';

const PATIENCE_MS = 8000;
const NO_PICTURE = '/assets/pictures/front.svg';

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
  return { ...parse(await response.text()), response };
}

function showState(title, hint, action) {
  document.title = title;
  show(element('section.state', {}, element('h1', {}, title), element('p', {}, hint), action));
}

export function showNotFound() {
  showState(words.notFound, words.notFoundHint, element('a.button', { href: '/' }, words.home));
}

// The data of a list route. Rejects on any failure.
export async function askList(path, parameters = {}) {
  const { success, data, errorMsg } = await ask(`${path}?${new URLSearchParams(parameters)}`);
  if (!success) {
    throw new RangeError(errorMsg);
  }
  return data;
}

function addSearchBox() {
  const name = new URLSearchParams(location.search).get('name') || '';
  document.querySelector('.bar').append(element('form.search', { action: '/list.html', role: 'search' },
    element('input', {
      name: 'name', value: name, type: 'search', maxlength: 128, placeholder: words.searchHint, 'aria-label': words.searchHint,
    }),
    element('button.button', {}, words.search)));
}

// Runs `render`, and offers to run it again if that fails.
function attempt(render) {
  render().catch((error) => {
    if (error instanceof RangeError) {
      showState(words.badList, error.message, element('a.button', { href: '/' }, words.home));
      return;
    }
    const retry = element('button.button', {}, words.retry);
    retry.addEventListener('click', () => attempt(render));
    showState(words.down, words.downHint, retry);
  });
}

export function start(render) {
  addSearchBox();
  attempt(render);
}

export function picturesOf(shop) {
  return (shop.images || '').split(',').map((url) => url.trim()).filter(Boolean);
}

export function picture(url) {
  const image = element('img', { src: url, alt: '' });
  image.addEventListener('error', () => { image.src = NO_PICTURE; }, { once: true });
  return image;
}

// Any field may be NULL, or not published.
export function rating(shop) {
  const line = element('p.rating', {});
  if ('score' in shop) {
    const stars = (shop.score / 10).toFixed(1);
    const bar = element('span.stars', { role: 'img', 'aria-label': words.stars(stars) }, '★★★★★');
    bar.style.setProperty('--filled', `${shop.score * 2}%`);
    line.append(bar, element('b', {}, stars));
  }
  if ('comments' in shop) {
    line.append(element('span', {}, words.reviews(shop.comments)));
  }
  return line;
}

export function nameOf(shop) {
  return shop.name || `#${shop.id}`;
}

export function cards(shops) {
  return element('div.cards', {}, ...shops.map((shop) => element('a.card', { href: `/shop/${shop.id}` },
    picture(picturesOf(shop)[0] || NO_PICTURE),
    element('div', {},
      element('h3', {}, nameOf(shop)),
      rating(shop),
      element('p.quiet', {}, [shop.area, 'avgPrice' in shop && words.perPerson(shop.avgPrice),
        'distance' in shop && words.distance(shop.distance)].filter(Boolean).join(' · '))))));
}
