// A map of labelled dots that can be zoomed and panned. `choose` gets the word that is clicked.
// A dot has a `word`, a `kind` ("" for grey), and `x` and `y` from 0 to 1. Earlier dots are
// labelled first and lie on top.
function wordMap(svg, choose) {
  const [MOST_ZOOM, MOST_LABELS, MARGIN, REACH] = [64, 150, 30, 12];
  const SIDES = [[1, 0], [-1, 0], [0, -1], [0, 1], [1, -1], [-1, 1], [1, 1], [-1, -1]];
  const ruler = document.createElement("canvas").getContext("2d");
  let [dots, sparse, seen, labels] = [[], false, [], []];
  let view = { zoom: 1, x: 0, y: 0 }; // x and y: the corner of the whole map, in window sizes

  function draw() {
    const [width, height] = [svg.clientWidth, svg.clientHeight];
    for (const dot of dots) {
      dot.cx = view.x * width + view.zoom * (MARGIN + dot.x * (width - 2 * MARGIN));
      dot.cy = view.y * height + view.zoom * (MARGIN + (1 - dot.y) * (height - 2 * MARGIN));
    }
    seen = dots.filter(({ cx, cy }) => cx > 0 && cy > 0 && cx < width && cy < height);
    labels = placeLabels(width, height);
    svg.replaceChildren();
    const [from, to] = dots.filter((dot) => dot.kind.includes("chosen"));
    if (to) add(svg, "line", { class: "move", x1: from.cx, y1: from.cy, x2: to.cx, y2: to.cy });
    for (const { leader } of labels) if (leader) add(svg, "line", leader);
    for (const { word, kind, cx, cy } of [...seen].reverse()) {
      const r = kind.includes("chosen") ? 6 : kind ? 3.5 : 2;
      add(svg, "circle", { cx, cy, r, class: kind, "data-word": word });
    }
    for (const { dot, x, y } of labels) add(svg, "text", { class: dot.kind, x, y: y + 4 }, dot.word);
    svg.classList.toggle("zoomed", view.zoom > 1);
    for (const id of ["zoom-out", "reset"]) byId(id).ariaDisabled = view.zoom === 1;
  }

  // Each label takes the nearest place where it covers no other label and no coloured dot.
  function placeLabels(width, height) {
    const taken = seen.filter((dot) => dot.kind).map(({ cx, cy }) => ({ x: cx, y: cy, w: 4, h: 4 }));
    const free = ({ x, y, w, h }) =>
      x > w && y > h && x < width - w && y < height - h &&
      !taken.some((box) => Math.abs(x - box.x) < w + box.w && Math.abs(y - box.y) < h + box.h);
    const gaps = sparse ? [7, 18, 32, 48, 66, 90, 120] : [5];
    const { fontSize, fontFamily } = getComputedStyle(svg);
    for (const dot of seen.slice(0, MOST_LABELS)) {
      ruler.font = `${dot.kind.includes("chosen") ? "bold" : ""} ${fontSize} ${fontFamily}`;
      const [w, h] = [ruler.measureText(dot.word).width / 2 + 2, 10];
      const places = gaps.flatMap((gap) =>
        SIDES.slice(0, sparse ? 8 : 4).map(([i, j]) => {
          const [x2, y2] = [dot.cx + i * gap, dot.cy + j * gap];
          const leader = gap > gaps[0] && { x1: dot.cx, y1: dot.cy, x2, y2 };
          return { dot, x: x2 + i * w, y: y2 + j * h, w, h, leader };
        }));
      const place = places.find(free);
      if (place) taken.push(place);
    }
    return taken.filter((box) => box.dot);
  }

  // What is seen on top: a coloured dot, then a label, then the nearest dot within reach.
  function wordAt([x, y]) {
    const away = (dot) => Math.hypot(dot.cx - x, dot.cy - y);
    const close = seen.filter((dot) => away(dot) < REACH);
    const hit = close.filter((dot) => dot.kind && away(dot) < 5);
    if (hit.length) return least(hit, away).word;
    const label = labels.find((box) => Math.abs(x - box.x) < box.w && Math.abs(y - box.y) < box.h);
    return label ? label.dot.word : close.length ? least(close, away).word : null;
  }

  // Zooms by `factor`, and brings what lay under the pixel `from` to `to`.
  function move(factor, from = [svg.clientWidth / 2, svg.clientHeight / 2], to = from) {
    const zoom = clamp(view.zoom * factor, 1, MOST_ZOOM);
    const corner = (old, i, size) =>
      clamp(to[i] / size - ((from[i] / size - old) * zoom) / view.zoom, 1 - zoom, 0);
    view = { zoom, x: corner(view.x, 0, svg.clientWidth), y: corner(view.y, 1, svg.clientHeight) };
    draw();
  }

  const pointers = new Map();
  let travelled = 0; // since the first pointer went down; a drag or a pinch is no click
  function grip() {
    const [a, b = a] = pointers.values();
    const span = Math.hypot(a[0] - b[0], a[1] - b[1]) || 1;
    return { span, middle: [(a[0] + b[0]) / 2, (a[1] + b[1]) / 2] };
  }
  svg.onpointerdown = (event) => {
    if (event.button) return;
    travelled = pointers.size ? Infinity : 0;
    pointers.set(event.pointerId, within(svg, event));
    svg.setPointerCapture(event.pointerId);
  };
  svg.onpointermove = (event) => {
    const [at, was] = [within(svg, event), pointers.get(event.pointerId)];
    if (!was) {
      const word = wordAt(at);
      svg.style.cursor = word === null ? "" : "pointer";
      svg.parentNode.title = word ?? "";
      return;
    }
    const before = grip();
    pointers.set(event.pointerId, at);
    const after = grip();
    travelled += Math.hypot(at[0] - was[0], at[1] - was[1]);
    move(after.span / before.span, before.middle, after.middle);
  };
  svg.onpointerup = svg.onpointercancel = (event) => pointers.delete(event.pointerId);
  svg.addEventListener("touchmove", (event) => {
    // Or else the browser takes a quick drag for a fling, and spends the next tap on stopping it.
    if (view.zoom > 1 && event.cancelable) event.preventDefault();
  }, { passive: false });
  svg.onclick = (event) => {
    const word = wordAt(within(svg, event));
    if (word !== null && travelled < REACH / 2) choose(word);
  };
  svg.addEventListener("wheel", (event) => {
    if (view.zoom === 1 && event.deltaY >= 0) return; // the page scrolls on
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
    move(2 ** (-pixels / (event.ctrlKey ? 60 : 300)), within(svg, event)); // ctrl: a touchpad's pinch
  }, { passive: false });
  svg.onkeydown = (event) => {
    const factor = { "+": 2, "=": 2, "-": 0.5, 0: 0 }[event.key];
    const pan = { ArrowLeft: [60, 0], ArrowRight: [-60, 0], ArrowUp: [0, 60], ArrowDown: [0, -60] }[event.key];
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (factor !== undefined) move(factor);
    else if (pan && view.zoom > 1) move(1, [0, 0], pan);
    else return;
    event.preventDefault();
  };
  for (const [id, factor] of [["zoom-in", 2], ["zoom-out", 0.5], ["reset", 0]])
    byId(id).onclick = () => move(factor);
  whenResized(svg, draw);

  return function show(newDots) {
    dots = newDots;
    sparse = dots.every((dot) => dot.kind);
    move(0);
  };
}
