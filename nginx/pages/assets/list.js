import { askList, listsMayBeStale } from './api.js';
import { cards } from './cards.js';
import { element } from './element.js';
import { placeOf, placePanel } from './place.js';
import { show, start } from './site.js';
import { staleNote } from './source.js';
import { words } from './words.js';

const asked = Object.fromEntries(new URLSearchParams(location.search));
const { typeId, sortBy = '' } = asked;
const name = (asked.name || '').trim();
const current = Number(asked.current || 1);
const place = placeOf(asked);
const isNear = Boolean(typeId) && sortBy === 'distance';

function urlWith(changes) {
  return `?${new URLSearchParams({ ...asked, ...changes })}`;
}

function askPage(page) {
  const common = { current: page, sortBy };
  return typeId
    ? askList('/shop/of/type', { ...common, typeId, ...(isNear && place) })
    : askList('/shop/of/name', { ...common, name });
}

async function askTitle() {
  if (!typeId) {
    // A window's title cannot isolate right-to-left text, so the name comes last in it.
    return name ? words.searchTitle(name) : words.allShops;
  }
  const type = (await askList('/shop-type/list')).find((each) => Number(each.id) === Number(typeId));
  return type ? type.name : words.noType;
}

function orders() {
  return element('nav.chips.orders', {}, ...['', ...(typeId ? ['distance'] : []), 'comments', 'score'].map((order) => (
    element('a.chip', {
      href: urlWith({ sortBy: order, current: 1, ...(order === 'distance' && place) }), 'aria-current': order === sortBy,
    }, words.orders[order]))));
}

start(async () => {
  // The routes give no total, so only the next page can say whether there is one.
  const [title, shops, next] = await Promise.all([askTitle(), askPage(current), askPage(current + 1)]);
  document.title = title;
  show(
    element('h1', {}, ...(name && !typeId ? words.resultsFor(element('bdi', {}, name)) : [title])),
    listsMayBeStale && staleNote(),
    orders(),
    isNear && placePanel(place, (other) => urlWith({ ...other, current: 1 })),
    shops.length ? cards(shops)
      : element('section.state', {}, element('p', {}, isNear && current === 1 ? words.nothingNear : words.nothing)),
    (current > 1 || next.length > 0) && element('nav.pager', {},
      current > 1 && element('a.button.previous', { href: urlWith({ current: current - 1 }) }, words.previous),
      element('span', {}, words.page(current)),
      next.length > 0 && element('a.button.next', { href: urlWith({ current: current + 1 }) }, words.next)),
  );
});
