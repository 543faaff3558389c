// Answers a search or a click with a word's neighbours. atlas.py describes the data.
const atlas = data.map;
const [search, answer, back] = ["search", "answer", "back"].map(byId);
const numbers = new Map(atlas.words.map((word, number) => [word, number]));

function unpacked(text, Type) {
  const characters = atob(text);
  return new Type(new Uint8Array(characters.length).map((_, i) => characters.charCodeAt(i)).buffer);
}
const [known, places] = [atlas.known, atlas.places].map((text) => unpacked(text, Uint8Array));
const [distances, neighbours] = [atlas.distances, atlas.neighbours].map((text) => unpacked(text, Uint16Array));

const drawMap = wordMap(byId("map"), (word) => show((search.value = word)));
const spellings = (query) => [query, query.trim(), query.trim().normalize().toLowerCase()];

function show(query) {
  const number = spellings(query).map((word) => numbers.get(word)).find((n) => n !== undefined);
  answer.replaceChildren();
  byId("overview").ariaDisabled = !query;
  if (number === undefined) showOverview(query.trim());
  else showWord(number);
}

function showOverview(query) {
  const count = (n) => n.toLocaleString("en");
  let note = `${count(atlas.overview.length)} frequent words, by PCA.`;
  if (atlas.changed) note += ` The ${count(atlas.changed)} that moved most are in colour.`;
  if (query && atlas.complete) note = `Neither model has a vector for “${query}”.`;
  else if (query)
    note = `“${query}” is not among the ${count(atlas.limit)} most frequent words of either model, ` +
      "which are all that this page holds. If it is a rarer word, “w2v similar” finds its neighbours.";
  add(answer, "div", {}, note);
  drawMap(atlas.overview.map(([number, x, y], i) => (
    { word: atlas.words[number], x: x / 9999, y: y / 9999, kind: i < atlas.changed ? "after" : "" })));
}

function showWord(number) {
  const [word, { top }] = [atlas.words[number], atlas];
  const inBoth = known[2 * number] && known[2 * number + 1];
  add(answer, "b", {}, inBoth ? `${word}: distance ${(distances[number] / 1000).toFixed(3)}` : word);
  const dots = [];
  for (const [side, kind] of ["before", "after"].entries()) {
    const row = 2 * number + side;
    const line = add(answer, "div", { class: kind }, `${data.names[side]}: `);
    if (!known[row]) {
      line.append("has no vector for this word.");
      continue;
    }
    const near = Array.from(neighbours.subarray(row * top, (row + 1) * top), (n) => atlas.words[n]);
    for (const [i, other] of near.entries()) {
      if (i) line.append(", ");
      add(line, "button", { class: "word", "data-word": other }, other);
    }
    const [self, ...others] = [word, ...near].map((word, i) => {
      const at = 2 * (row * (top + 1) + i);
      return { word, kind, x: places[at] / 255, y: places[at + 1] / 255 };
    });
    // The word's own dots come first, so that they are labelled first and lie on top.
    dots.splice(Math.min(dots.length, 1), 0, { ...self, kind: `${kind} chosen` });
    dots.push(...others);
  }
  drawMap(dots);
}

function suggest(query) {
  const starts = spellings(query);
  const found = query.trim() ? atlas.words.filter((word) => starts.some((s) => word.startsWith(s))) : [];
  byId("words").replaceChildren();
  for (const value of found.slice(0, 8)) add(byId("words"), "option", { value });
}

function goTo(node) {
  byId("explorer").scrollIntoView();
  node.focus({ preventScroll: true });
}

search.oninput = () => {
  show(search.value);
  suggest(search.value);
};
byId("look-up").onclick = () => goTo(search);
byId("overview").onclick = () => show((search.value = ""));
document.addEventListener("click", ({ target }) => {
  if (!target.matches("button.word")) return;
  if (target.closest("table")) {
    back.hidden = false;
    back.onclick = () => {
      target.focus();
      back.hidden = true;
    };
  }
  show((search.value = target.dataset.word));
  goTo(answer);
});
show("");
