/** Runs in the page. It builds elements and sets their text, and never parses markup. */
export const SCRIPT = `
const { boxes, tasks } = JSON.parse(document.getElementById('data').textContent);
const byId = new Map(tasks.map((task) => [task.id, task]));
const details = document.getElementById('details');
const URGENT = ['running', 'waiting', 'unknown', 'failed'];
const PAGE = 100;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className ?? '';
  made.append(...children);
  return made;
}

function button(className, text, act) {
  const made = element('button', className, text);
  made.addEventListener('click', act);
  return made;
}

function list(members) {
  const sorted = members.toSorted((a, b) => URGENT.indexOf(b.status) - URGENT.indexOf(a.status));
  const holder = element('div', 'members');
  const showFrom = (start) => {
    holder.append(...sorted.slice(start, start + PAGE).map((task) => button('pill ' + (task.status ?? ''), task.id, () => showTask(task))));
    const rest = sorted.length - start - PAGE;
    if (rest <= 0) return;
    holder.append(button('', rest.toLocaleString('en') + ' more', (event) => {
      event.target.remove();
      showFrom(start + PAGE);
    }));
  };
  showFrom(0);
  return holder;
}

function select(box, ...content) {
  for (const shown of document.querySelectorAll('[data-box], .arrow')) {
    const { box: own, from, to } = shown.dataset;
    shown.classList.toggle('selected', [own, from, to].includes(String(box)));
  }
  details.replaceChildren(...content);
  details.parentElement.scrollTop = 0;
}

function showTask(task) {
  const related = [
    ['Part of', tasks.filter((other) => other.id === task.of)],
    ['After', (task.after ?? []).flatMap((id) => byId.get(id) ?? [])],
    ['Before', tasks.filter((other) => other.after?.includes(task.id))],
    ['Expanded into', tasks.filter((other) => other.of === task.id)],
  ].filter(([, members]) => members.length > 0);
  const entries = [...task.fields.map(([label, text]) => [label, element('pre', '', text)]), ...related.map(([label, members]) => [label, list(members)])];
  select(
    task.box,
    element('h3', '', task.id, ' ', task.status ? element('span', 'pill ' + task.status, task.status) : ''),
    element('dl', '', ...entries.flatMap(([label, content]) => [element('dt', '', label), element('dd', '', content)])),
  );
}

function showBox(box) {
  const { title, size } = boxes[box];
  const members = tasks.filter((task) => task.box === box && !task.of);
  if (size === 1) return showTask(members[0]);
  const note = size.toLocaleString('en') + ' tasks' + (members.length < size ? ', of which this page holds ' + members.length : '');
  select(box, element('h3', '', title), element('p', 'muted', note), list(members));
}

for (const shown of document.querySelectorAll('[data-box]')) {
  const show = () => showBox(Number(shown.dataset.box));
  shown.setAttribute('tabindex', '0');
  shown.addEventListener('click', show);
  shown.addEventListener('keydown', (event) => event.key === 'Enter' && show());
}

document.getElementById('find').addEventListener('input', (event) => {
  const wanted = event.target.value.trim().toLowerCase();
  const found = tasks.filter((task) => task.id.toLowerCase().includes(wanted) || task.status === wanted);
  select(-1, element('p', 'muted', found.length.toLocaleString('en') + ' found'), list(found));
});

document.getElementById('zoom').addEventListener('click', () => document.getElementById('canvas').classList.toggle('full'));

document.getElementById('theme').addEventListener('click', () => {
  const { dataset } = document.documentElement;
  const dark = dataset.theme ? dataset.theme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
  dataset.theme = dark ? 'light' : 'dark';
});
`;
