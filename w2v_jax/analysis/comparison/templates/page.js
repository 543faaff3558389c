// What the other scripts share. Words reach the page through textContent only, so they stay text.
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

function add(parent, tag, attributes = {}, text = "") {
  const node = document.createElementNS(parent.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return parent.appendChild(node);
}

// Where an event happened, in pixels from the corner of `node`.
function within(node, { clientX, clientY }) {
  const { left, top } = node.getBoundingClientRect();
  return [clientX - left, clientY - top];
}

function least(items, measure) {
  return items.reduce((a, b) => (measure(b) < measure(a) ? b : a));
}

// Pictures are drawn in the screen's own pixels, so that their text has one size at any width.
function whenResized(node, draw) {
  new ResizeObserver(draw).observe(node);
}
