// The visitor's language: the one chosen here, or else the first of the two that the browser asks for.

function wanted() {
  const [, chosen] = /\bshopcache_language=(zh|en)/.exec(document.cookie) || [];
  return chosen || (/^zh/.test(navigator.languages.find((tag) => /^(zh|en)\b/.test(tag))) ? 'zh' : 'en');
}

export const language = wanted();

export function switchLanguage() {
  document.cookie = `shopcache_language=${language === 'zh' ? 'en' : 'zh'}; path=/; max-age=31536000; samesite=lax`;
  location.reload();
}

// The Back button can restore a page that the browser cached before the language was switched.
addEventListener('pageshow', () => {
  if (wanted() !== language) {
    location.reload();
  }
});
