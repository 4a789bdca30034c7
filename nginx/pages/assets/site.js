// The frame of every page: its bar, and its states while it loads and when it fails.

import { Failure } from './api.js';
import { element } from './element.js';
import { switchLanguage } from './language.js';
import { keepScrollPosition } from './scroll.js';
import { words } from './words.js';

export function show(...nodes) {
  document.querySelector('main').replaceChildren(...nodes.filter(Boolean));
}

function showState(title, hint, ...rest) {
  document.title = title;
  show(element('section.state', {}, element('h1', {}, title), element('p', {}, hint), ...rest));
}

export function showDeadEnd(title, hint) {
  showState(title, hint, element('a.button', { href: '/' }, words.home));
}

function fillBar() {
  const name = new URLSearchParams(location.search).get('name') || '';
  const language = element('button.chip.language', { lang: words.other.tag }, words.other.name);
  language.addEventListener('click', switchLanguage);
  document.querySelector('.bar').append(
    element('form.search', { action: '/list.html', role: 'search' },
      element('input', {
        name: 'name', value: name, type: 'search', maxlength: 128, placeholder: words.searchHint, 'aria-label': words.searchHint,
      }),
      element('button.button', {}, words.search)),
    language);
}

// A retry can fail too quickly for the visitor to notice, so the page shows the number of tries.
function offerRetry(render, tries, cause) {
  const retry = element('button.button', {}, words.retry);
  retry.addEventListener('click', () => attempt(render, tries + 1));
  showState(words.down, cause, retry, tries > 1 && element('p.tries', {}, words.tries(tries)));
  if (tries > 1) {
    retry.focus();
  }
}

async function attempt(render, tries) {
  show(element(tries > 1 ? 'p.loading' : 'p.loading.first', {}, words.loading));
  try {
    await render();
  } catch (error) {
    if (error.isPassing) {
      offerRetry(render, tries, error.message);
    } else {
      showDeadEnd(error.reason === 'absent' ? words.noShop : words.refused, error instanceof Failure ? error.message : words.badResponse);
    }
    return;
  }
  keepScrollPosition();
}

export function start(render) {
  document.documentElement.lang = words.tag;
  fillBar();
  attempt(render, 1);
}
