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

function typeLink(type) {
  return type && type.name && element('a.tag', { href: `/list.html?typeId=${type.id}` }, type.name);
}

function yuan(fen) {
  return `¥${(fen / 100).toFixed(fen % 100 ? 2 : 0)}`;
}

function voucherCard(voucher) {
  return element('li.voucher', {},
    element('div', {},
      element('h3', {}, voucher.title),
      ...[voucher.subTitle, voucher.rules].map((text) => text && element('p.quiet', {}, text))),
    element('div.price', {},
      voucher.type === 1 && element('span.tag', {}, words.flashSale),
      'payValue' in voucher && element('b', {}, yuan(voucher.payValue)),
      'actualValue' in voucher && element('p.quiet', {}, words.worth(yuan(voucher.actualValue)))));
}

function voucherList(vouchers) {
  return Array.isArray(vouchers) && vouchers.length > 0 && element('section.vouchers', {},
    element('h2', {}, words.vouchers), element('ul.cards', {}, ...vouchers.map(voucherCard)));
}

// A configuration without these relations refuses them, and the page then shows the shop alone.
async function askShop() {
  const answer = await ask(`${location.pathname}?include=type,vouchers`);
  return answer.success || answer.response.status === 404 ? answer : ask(location.pathname);
}

start(async () => {
  const asked = performance.now();
  const { success, data: shop, response } = await askShop();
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
      element('header', {}, element('h1', {}, nameOf(shop)), typeLink(shop.type)),
      summary,
      element('dl.facts', {},
        fact(words.address, [shop.area, shop.address].filter(Boolean).join(' · ')),
        fact(words.hours, shop.openHours),
        fact(words.price, 'avgPrice' in shop && words.perPerson(shop.avgPrice)))),
    voucherList(shop.vouchers),
    sourceNote(response, time),
  );
});
