// The site's words, in the first of Chinese and English that the browser asks for.

const english = {
  reviews: (count) => `${count} reviews`,
  sold: (count) => `${count} sold`,
  perPerson: (price) => `¥${price} per person`,
  stars: (stars) => `${stars} out of 5`,
  address: 'Address',
  hours: 'Hours',
  price: 'Price',
  notFound: 'There is no such shop',
  notFoundHint: 'It may have closed, or the link may be wrong.',
  down: 'The service is not answering',
  downHint: 'Please try again in a moment.',
  retry: 'Try again',
  home: 'Home',
  source: (source, time) => `Answered ${source} in ${time} ms.`,
  local: "from this server's memory",
  redis: 'from Redis',
  stale: 'from an expired entry, which is being rebuilt,',
  loaded: 'from MySQL',
};

const chinese = {
  reviews: (count) => `${count} 条评价`,
  sold: (count) => `已售 ${count}`,
  perPerson: (price) => `¥${price}/人`,
  stars: (stars) => `${stars} 分，满分 5 分`,
  address: '地址',
  hours: '营业时间',
  price: '人均',
  notFound: '店铺不存在',
  notFoundHint: '店铺可能已关闭，或链接有误。',
  down: '服务暂时不可用',
  downHint: '请稍后再试。',
  retry: '重试',
  home: '首页',
  source: (source, time) => `数据来自${source}，用时 ${time} 毫秒。`,
  local: '本机内存',
  redis: ' Redis',
  stale: '已过期的缓存（正在重建）',
  loaded: ' MySQL',
};

const isChinese = /^zh/.test(navigator.languages.find((tag) => /^(zh|en)\b/.test(tag)));
document.documentElement.lang = isChinese ? 'zh-Hans' : 'en';

export const words = isChinese ? chinese : english;
