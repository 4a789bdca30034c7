// Data reaches the document only as text nodes and attributes.

// element('p.note', {title: 'x'}, 'text', child). Children that are false or absent are left out.
export function element(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split('.');
  const node = document.createElement(tag);
  node.classList.add(...classes);
  Object.entries(attributes).forEach(([name, value]) => node.setAttribute(name, value));
  node.append(...children.filter(Boolean));
  return node;
}
