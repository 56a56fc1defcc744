// The data, and the view: what the reader has chosen. It lives in the address, so a reload or a link keeps it.

const $ = (id) => document.getElementById(id);
const all = (selector, parent = document) => [...parent.querySelectorAll(selector)];
const data = JSON.parse($("data").textContent);
const view = new URLSearchParams(location.hash.slice(1));

function remember(key, ...values) {
  view.delete(key);
  for (const value of values) view.append(key, value);
  history.replaceState(null, "", `#${view}`);
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Keep a <select> in the view, and call `changed` whenever the reader changes it.
function bindSelect(select, fallback, changed) {
  const known = [...select.options].some((option) => option.value === view.get(select.id));
  select.value = known ? view.get(select.id) : fallback;
  select.onchange = () => {
    remember(select.id, select.value);
    changed();
  };
}
