// Keeps the digits of a number that JavaScript would round.
export function parse(text) {
  return JSON.parse(text, (key, value, context) => (
    typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER && context ? context.source : value));
}
