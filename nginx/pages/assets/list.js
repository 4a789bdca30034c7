import { element } from './element.js';
import { askList, cards, show, start } from './site.js';
import { words } from './words.js';

// Where "nearest" is measured from, unless the address has its own x and y.
const CENTRE = { x: 120.15, y: 30.33 };

const asked = Object.fromEntries(new URLSearchParams(location.search));
const { typeId, name = '', sortBy = '' } = asked;
const current = Number(asked.current || 1);

function link(selector, changes, text) {
  return element(selector, { href: `?${new URLSearchParams({ ...asked, ...changes })}` }, text);
}

function askPage(page) {
  const { x, y } = { ...CENTRE, ...asked };
  const common = { current: page, sortBy };
  return typeId
    ? askList('/shop/of/type', { ...common, typeId, ...(sortBy === 'distance' && { x, y }) })
    : askList('/shop/of/name', { ...common, name });
}

async function askTitle() {
  if (!typeId) {
    return name ? words.resultsFor(name) : words.allShops;
  }
  const type = (await askList('/shop-type/list')).find((each) => String(each.id) === typeId);
  return type ? type.name : words.noType;
}

function orders() {
  return element('nav.orders', {}, ...['', ...(typeId ? ['distance'] : []), 'comments', 'score'].map((order) => {
    const choice = link('a', { sortBy: order, current: 1 }, words.orders[order]);
    choice.setAttribute('aria-current', order === sortBy);
    return choice;
  }));
}

start(async () => {
  // The routes give no total, so only the next page can say whether there is one.
  const [title, shops, next] = await Promise.all([askTitle(), askPage(current), askPage(current + 1)]);
  document.title = title;
  show(
    element('h1', {}, title),
    orders(),
    shops.length ? cards(shops) : element('section.state', {}, element('p', {}, words.nothing)),
    (current > 1 || next.length > 0) && element('nav.pager', {},
      current > 1 && link('a.button.previous', { current: current - 1 }, words.previous),
      element('span', {}, words.page(current)),
      next.length > 0 && link('a.button.next', { current: current + 1 }, words.next)),
  );
});
