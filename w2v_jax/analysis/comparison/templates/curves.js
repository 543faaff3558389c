// A linear map onto the pixels `from`..`to`, with round ticks that enclose all the `values`.
function axis(values, from, to) {
  let [low, high] = [least(values, (v) => v), least(values, (v) => -v)];
  if (high - low < 1e-9) [low, high] = [Math.max(low - 1, Math.min(low, 0)), high + 1];
  const power = 10 ** Math.floor(Math.log10((high - low) / 5));
  const step = power * [1, 2, 5, 10].find((n) => (high - low) / (n * power) <= 5.001);
  const [first, last] = [Math.floor(low / step + 1e-9), Math.ceil(high / step - 1e-9)];
  const at = (value) => from + ((to - from) * (value / step - first)) / (last - first);
  at.ticks = Array.from({ length: last - first + 1 }, (_, i) => +((first + i) * step).toPrecision(10));
  return at;
}

function chart(figure, lines) {
  const [svg, values] = [figure.querySelector("svg"), figure.querySelector(".values")];
  const epochs = [...new Set(lines.flatMap((line) => line.x))].sort((a, b) => a - b);
  let [x, y, marks, chosen] = [null, null, null, epochs.at(-1)];

  function draw() {
    const [left, right, bottom] = [48, svg.clientWidth - 16, svg.clientHeight - 40];
    x = axis(epochs, left, right);
    y = axis(lines.flatMap((line) => line.y), bottom, 10);
    svg.replaceChildren();
    for (const tick of y.ticks) {
      add(svg, "line", { x1: left, x2: right, y1: y(tick), y2: y(tick) });
      add(svg, "text", { class: "y", x: left - 8, y: y(tick) + 4 }, tick);
    }
    for (const tick of x.ticks) add(svg, "text", { x: x(tick), y: bottom + 18 }, tick);
    add(svg, "text", { x: (left + right) / 2, y: bottom + 35 }, "epoch");
    for (const line of lines) {
      const points = line.x.map((epoch, i) => [x(epoch), y(line.y[i])]);
      add(svg, "polyline", { points: points.join(" "), stroke: line.colour });
      if (points.length <= 30)
        for (const [cx, cy] of points) add(svg, "circle", { cx, cy, r: 2.5, fill: line.colour });
    }
    marks = add(svg, "g");
    read(chosen);
  }

  // Marks each line's point nearest to an epoch, and writes its value.
  function read(epoch) {
    chosen = epoch;
    marks.replaceChildren();
    values.replaceChildren();
    for (const line of lines) {
      const i = least([...line.x.keys()], (j) => Math.abs(line.x[j] - epoch));
      add(marks, "circle", { cx: x(line.x[i]), cy: y(line.y[i]), r: 4.5, fill: line.colour });
      const row = add(values, "div");
      add(row, "i", { style: `background: ${line.colour}` });
      row.append(`${line.run}: ${line.y[i].toPrecision(4)} at epoch ${+line.x[i].toFixed(2)}`);
    }
  }

  const point = (event) => {
    const [at] = within(svg, event);
    read(least(epochs, (epoch) => Math.abs(x(epoch) - at)));
  };
  svg.onpointerdown = svg.onpointermove = point;
  svg.onmouseleave = () => read(epochs.at(-1));
  svg.onkeydown = (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity }[event.key];
    if (!step || event.altKey || event.metaKey) return;
    event.preventDefault();
    read(epochs[clamp(epochs.indexOf(chosen) + step, 0, epochs.length - 1)]);
  };
  whenResized(svg, draw);
}

document.querySelectorAll("#curves figure").forEach((figure, i) => chart(figure, data.charts[i]));
