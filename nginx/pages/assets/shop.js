import { ask } from './api.js';
import { joined, nameOf, picture, picturesOf, rating } from './cards.js';
import { element } from './element.js';
import { show, start } from './site.js';
import { sourceNote } from './source.js';
import { words } from './words.js';

function fact(label, ...texts) {
  return texts.some(Boolean) && element('div', {}, element('dt', {}, label), element('dd', {}, ...joined(...texts)));
}

function typeLink(type) {
  return type && type.name && element('a.chip.tag', { href: `/list.html?typeId=${type.id}` }, type.name);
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

// If the configuration lacks these relations, the request is refused, and the shop is shown alone.
async function askShop() {
  try {
    return { ...await ask(`${location.pathname}?include=type,vouchers`), hasParts: true };
  } catch (error) {
    if (error.isPassing || error.reason === 'absent') {
      throw error;
    }
    return ask(location.pathname);
  }
}

start(async () => {
  const asked = performance.now();
  const { data: shop, response, hasParts } = await askShop();
  const time = Math.round(performance.now() - asked);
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
        fact(words.address, shop.area, shop.address),
        fact(words.hours, shop.openHours),
        fact(words.price, 'avgPrice' in shop && words.perPerson(shop.avgPrice)))),
    voucherList(shop.vouchers),
    sourceNote(response, time, hasParts),
  );
});
