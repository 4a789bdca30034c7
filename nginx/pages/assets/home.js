import { askList, listsMayBeStale } from './api.js';
import { cards, picture } from './cards.js';
import { element } from './element.js';
import { show, start } from './site.js';
import { staleNote } from './source.js';
import { words } from './words.js';

// If the configuration has no [query home] with these parts, the request is refused, and
// hm-dianping's lists stand in for them.
async function askHome() {
  try {
    return await askList('/home', { include: 'types,shops' });
  } catch (error) {
    if (error.isPassing) {
      throw error;
    }
    const [types, shops] = await Promise.all([askList('/shop-type/list'), askList('/shop/of/name')]);
    return { types, shops };
  }
}

start(async () => {
  const { types, shops } = await askHome();
  document.title = words.welcome;
  show(
    element('h1', {}, words.welcome),
    listsMayBeStale && staleNote(),
    element('nav.types', {}, ...types.map((type) => element('a', { href: `/list.html?typeId=${type.id}` },
      picture(type.icon || ''), element('span', {}, type.name)))),
    element('h2', {}, words.someShops),
    cards(shops),
    element('nav.pager', {}, element('a.button', { href: '/list.html' }, words.allShops)),
  );
});
