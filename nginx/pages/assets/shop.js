import { element } from './element.js';
import { ask, nameOf, picture, picturesOf, rating, show, showNotFound, start } from './site.js';
import { words } from './words.js';

function fact(label, value) {
  return value && element('div', {}, element('dt', {}, label), element('dd', {}, value));
}

function sourceNote(response, time) {
  const [, source] = /detail=(\w+)/.exec(response.headers.get('Cache-Status')) || [];
  return source && element('p.source', { 'data-source': source }, words.source(words[source], time));
}

start(async () => {
  const asked = performance.now();
  const { success, data: shop, response } = await ask(location.pathname);
  const time = Math.round(performance.now() - asked);
  if (!success) {
    showNotFound();
    return;
  }
  const summary = rating(shop);
  if ('sold' in shop) {
    summary.append(element('span', {}, words.sold(shop.sold)));
  }
  document.title = nameOf(shop);
  show(
    element('article.shop', {},
      element('div.gallery', {}, ...picturesOf(shop).map(picture)),
      element('h1', {}, nameOf(shop)),
      summary,
      element('dl.facts', {},
        fact(words.address, [shop.area, shop.address].filter(Boolean).join(' · ')),
        fact(words.hours, shop.openHours),
        fact(words.price, 'avgPrice' in shop && words.perPerson(shop.avgPrice)))),
    sourceNote(response, time),
  );
});
