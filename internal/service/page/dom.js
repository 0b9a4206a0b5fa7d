// Describing elements, and bringing the document in line with a description.
//
// Screens are described anew after every poll, but an element that is still
// wanted is kept, and with it the focus, a selection and any scrolling. A string
// child always becomes a text node, which is why names from the data stay text.
//
// Beside attributes, a description may have listeners (onclick), a style object,
// a key that tells it from siblings that come and go, and a draw function that
// fills the element once it is in the document.

const describe = (namespace) => (tag, attributes = {}, ...children) => ({ namespace, tag, attributes, children });

export const el = describe("http://www.w3.org/1999/xhtml");
export const svg = describe("http://www.w3.org/2000/svg");

// built has the name and the attributes that each node was last given.
const built = new WeakMap();

// patch makes children the content of parent. It flattens arrays, and skips null, undefined and false.
export function patch(parent, ...children) {
  const [drawings, focused] = [[], document.activeElement];
  patchChildren(parent, children, drawings);
  if (focused?.isConnected && focused !== document.activeElement) focused.focus({ preventScroll: true }); // It has been moved.
  for (const draw of drawings) draw();
}

// named names each child by its key, or else by its place, which a skipped sibling does not shift.
function* named(children, place = "") {
  for (const [i, child] of children.entries()) {
    if (Array.isArray(child)) yield* named(child, `${place}${i}.`);
    else if (child?.tag) yield [`${child.tag} ${place} ${child.attributes.key ?? i}`, child];
    else if (child != null && child !== false) yield [`${place}${i}`, String(child)];
  }
}

function patchChildren(parent, children, drawings) {
  const wanted = new Map(named(children));
  const kept = new Map();
  for (const node of [...parent.childNodes]) {
    const name = built.get(node)?.name;
    if (wanted.has(name)) kept.set(name, node);
    else node.remove();
  }
  let next = parent.firstChild;
  for (const [name, child] of wanted) {
    const node = kept.get(name) ?? (child.tag ? document.createElementNS(child.namespace, child.tag) : new Text());
    if (child.tag) patchElement(node, child, drawings);
    else if (node.data !== child) node.data = child;
    built.set(node, { name, attributes: child.attributes });
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function patchElement(element, { attributes, children }, drawings) {
  if (attributes.draw) drawings.push(() => attributes.draw(element));
  else patchChildren(element, children, drawings); // Before a select's value, which needs its options.

  const before = built.get(element)?.attributes ?? {};
  for (const name of Object.keys({ ...before, ...attributes })) {
    const value = attributes[name];
    if (name === "value" || name === "checked") {
      if (element[name] !== value) element[name] = value;
    } else if (name === "key" || name === "draw" || value === before[name]) continue;
    else if (name.startsWith("on")) element[name] = value ?? null;
    else if (name === "style") Object.assign(element.style, Object.fromEntries(Object.keys(before.style ?? {}).map((old) => [old, ""])), value);
    else if (value === false || value == null) element.removeAttribute(name);
    else element.setAttribute(name, value);
  }
}
