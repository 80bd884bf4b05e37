"use strict";
const data = JSON.parse(document.getElementById("data").textContent);
const ROW_HEIGHT = 18;

// A list of lines. Only those in view are in the document, so its length costs nothing.
class Pane {
  constructor(element, length, describe, onClick) {
    this.element = element;
    this.scroller = element.querySelector(".scroller");
    this.rows = element.querySelector(".rows");
    this.length = length;
    this.describe = describe;
    this.marked = [];
    this.rows.style.height = `${length * ROW_HEIGHT}px`;
    this.scroller.addEventListener("scroll", () => this.draw());
    this.rows.addEventListener("click", (event) => {
      const row = event.target.closest(".row");
      if (row && getSelection().isCollapsed) onClick(Number(row.dataset.index));
    });
    element.querySelector("button").addEventListener("click", () => this.showNext());
    this.draw();
  }

  inView() {
    const first = Math.floor(this.scroller.scrollTop / ROW_HEIGHT);
    return [first, Math.min(this.length, first + Math.ceil(this.scroller.clientHeight / ROW_HEIGHT) + 1)];
  }

  draw() {
    const [first, end] = this.inView();
    const marked = new Set(this.marked);
    const rows = [];
    for (let index = first; index < end; index++) {
      const [number, text, kind] = this.describe(index);
      const row = document.createElement("div");
      row.className = `row ${kind} ${marked.has(index) ? "marked" : ""}`;
      row.style.top = `${index * ROW_HEIGHT}px`;
      row.dataset.index = index;
      row.append(Object.assign(document.createElement("i"), { textContent: number || "" }), text);
      rows.push(row);
    }
    this.rows.replaceChildren(...rows);
  }

  show(index) {
    this.scroller.scrollTop = (index - 5) * ROW_HEIGHT;
    this.draw();
  }

  showNext() {
    const [, end] = this.inView();
    this.show(this.marked.find((index) => index >= end - 1) ?? this.marked[0]);
  }

  mark(indices, scrolls) {
    this.marked = [...new Set(indices)].sort((a, b) => a - b);
    const count = this.marked.length;
    this.element.querySelector(".count").textContent = `${count || "no"} line${count === 1 ? "" : "s"} marked`;
    this.element.querySelector("button").hidden = count < 2;
    if (scrolls && count) this.show(this.marked[0]);
    else this.draw();
  }
}

function add(parent, name, attributes, text = "") {
  const element = document.createElementNS(parent.namespaceURI, name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.textContent = text;
  parent.append(element);
  return element;
}

// Maps values to the pixels of an emptied chart, inside its margins.
function frame(svg, mostX, mostY, rightMargin) {
  svg.replaceChildren();
  const left = 36, right = svg.clientWidth - rightMargin, top = 16, bottom = svg.clientHeight - 24;
  return {
    left, right, top, bottom,
    x: (value) => left + (value / mostX) * (right - left),
    y: (value) => bottom - (value / mostY) * (bottom - top),
  };
}

function gridLine(svg, box, value, kind = "grid") {
  add(svg, "line", { x1: box.left, x2: box.right, y1: box.y(value), y2: box.y(value), class: kind });
  add(svg, "text", { x: box.left - 5, y: box.y(value) + 4, "text-anchor": "end" }, value);
}

function bars(box, count, indices, y, height) {
  const columns = new Set(indices.map((index) => Math.floor(box.x(index))));
  const width = Math.max(1.5, (box.right - box.left) / count);
  return [...columns].map((x) => `M${x},${y}h${width}v${height}h${-width}z`).join("");
}

function indicesOf(list, test) {
  return list.flatMap((item, index) => (test(item) ? [index] : []));
}

function highestIn(values, start, end) {
  let best = start;
  for (let index = start; index < end; index++) if (values[index] > values[best]) best = index;
  return best;
}

// Returns a function from a pixel to the line with the highest pressure there.
function drawPressure(svg, kernel, marked) {
  const { pressures, budget } = kernel;
  const count = pressures.length;
  const peak = highestIn(pressures, 0, count);
  const enough = kernel.vgprs.steps.find(([most]) => most >= pressures[peak]);
  const mostY = Math.max(pressures[peak], enough ? enough[0] : 0);
  const box = frame(svg, count, mostY, 130);
  const perPixel = count / (box.right - box.left);
  const lineAt = (x) => {
    const start = Math.max(0, Math.min(count - 1, Math.floor((x - box.left) * perPixel)));
    return highestIn(pressures, start, Math.min(count, start + perPixel));
  };
  const area = (floor) => {
    let path = `M${box.left},${box.y(floor)}`;
    for (let x = box.left; x < box.right; x++) path += `V${box.y(Math.max(floor, pressures[lineAt(x)]))}h1`;
    return `${path}V${box.y(floor)}z`;
  };
  add(svg, "path", { d: area(0), class: "area" });
  add(svg, "path", { d: area(budget), class: "excess" });
  const taken = [];
  const level = (value, label, kind) => {
    if (value > mostY || taken.some((y) => Math.abs(y - box.y(value)) < 11)) return;
    taken.push(box.y(value));
    gridLine(svg, box, value, kind);
    add(svg, "text", { x: box.right + 6, y: box.y(value) + 4, class: kind === "budget" ? "bad" : "" }, label);
  };
  const wavesText = (waves) => `${waves} wave${waves === 1 ? "" : "s"}`;
  level(budget, `budget, ${wavesText(kernel.vgprs.steps.find(([most]) => most >= budget)[1])}`, "budget");
  for (const [most, waves] of kernel.vgprs.steps) level(most, `up to ${wavesText(waves)}`, "grid");
  gridLine(svg, box, 0);
  const anchor = peak > count / 2 ? "end" : "start";
  const peakLabel = { x: box.x(peak), y: box.y(pressures[peak]) - 4, "text-anchor": anchor, class: "here" };
  add(svg, "text", peakLabel, `peak ${pressures[peak]}`);
  const strips = [[indicesOf(kernel.marks, (mark) => mark === "spill"), "ticks", "spill code"], [marked, "chosen", "marked lines"]];
  strips.filter(([indices]) => indices.length).forEach(([indices, kind, label], row) => {
    const y = box.bottom + 4 + 11 * row;
    add(svg, "path", { d: bars(box, count, indices, y, 7), class: kind });
    add(svg, "text", { x: box.right + 6, y: y + 7 }, label);
  });
  return lineAt;
}

function drawSteps(svg, { used, steps }, mostWaves) {
  const mostX = steps.at(-1)[0];
  const box = frame(svg, mostX, mostWaves, 24);
  for (let waves = 0; waves <= mostWaves; waves += mostWaves > 10 ? 4 : 2) gridLine(svg, box, waves);
  for (let part = 0; part <= 8; part++) {
    const value = (mostX * part) / 8;
    const label = value >= 1024 ? `${value / 1024}K` : value;
    add(svg, "text", { x: box.x(value), y: box.bottom + 16, "text-anchor": "middle" }, label);
  }
  const path = steps.map(([most, waves]) => `V${box.y(waves)}H${box.x(most)}`).join("");
  add(svg, "path", { d: `M${box.left},${box.y(steps[0][1])}${path}`, class: "curve" });
  const [, waves] = steps.find(([most]) => most >= used) ?? steps.at(-1);
  const x = box.x(Math.min(used, mostX));
  add(svg, "circle", { cx: x, cy: box.y(waves), r: 4, class: "here" });
  // The curve falls to the right, so there is room above it on that side and below it on the other.
  const [rise, anchor] = used > mostX / 2 ? [-16, "end"] : [7, "start"];
  const label = { x, y: box.y(waves) - rise, "text-anchor": anchor, class: "here" };
  add(svg, "text", label, `this kernel: ${used}, which allows ${waves}`);
}

// One kernel's panes and charts. A selection is a set of IR lines, which the other two panes map to.
class View {
  constructor(section, kernel) {
    this.section = section;
    this.kernel = kernel;
    this.chart = section.querySelector(".pressure");
    this.panes = new Map();
    this.addPane("source", data.source, (row) => [...data.source[row], data.source[row][0] ? "" : "label"], (row) =>
      this.select(Object.keys(data.sourceRowOf).filter((line) => data.sourceRowOf[line] === row).map(Number), "source", row));
    this.addPane("ir", data.ir, (row) => [row + 1, data.ir[row], ""], (row) => this.select([row + 1], "ir", row));
    this.addPane("asm", kernel.asm, (row) => [row + 1, kernel.asm[row], kernel.marks[row]], (row) => this.selectAssembly(row));
    for (const row of section.querySelectorAll("tr[data-lines]")) {
      row.addEventListener("keydown", (event) => event.key === "Enter" && row.click());
      row.addEventListener("click", () => {
        this.select(row.dataset.lines.split(",").map(Number));
        section.querySelector(".code").scrollIntoView({ block: "nearest" });
      });
    }
    if (this.chart) {
      this.chart.addEventListener("click", (event) =>
        this.goTo(this.lineAt(event.clientX - this.chart.getBoundingClientRect().left)));
      this.goTo(highestIn(kernel.pressures, 0, kernel.pressures.length));
    }
  }

  addPane(name, lines, describe, onClick) {
    const element = this.section.querySelector(`[data-pane=${name}]`);
    if (element) this.panes.set(name, new Pane(element, lines.length, describe, onClick));
  }

  goTo(row) {
    this.selectAssembly(row);
    this.panes.get("asm").show(row);
  }

  selectAssembly(row) {
    this.select([this.kernel.irLines[row]].filter(Boolean), "asm", row);
  }

  select(irLines, clickedPane, clickedRow) {
    const chosen = new Set(irLines);
    const rows = {
      source: irLines.map((line) => data.sourceRowOf[line]).filter((row) => row !== undefined),
      ir: irLines.map((line) => line - 1),
      asm: indicesOf(this.kernel.irLines, (line) => chosen.has(line)),
    };
    rows[clickedPane]?.push(clickedRow);
    for (const [name, pane] of this.panes) pane.mark(rows[name], name !== clickedPane);
    this.drawCharts();
  }

  drawCharts() {
    if (this.chart) this.lineAt = drawPressure(this.chart, this.kernel, this.panes.get("asm").marked);
    for (const svg of this.section.querySelectorAll("[data-chart]")) {
      drawSteps(svg, this.kernel[svg.dataset.chart], this.kernel.mostWaves);
    }
  }
}

const chooser = document.getElementById("kernel");
const sections = document.querySelectorAll("section.kernel");
const views = [];

function showChosen() {
  const chosen = chooser.selectedIndex;
  sections.forEach((section, index) => (section.hidden = index !== chosen));
  views[chosen] ??= new View(sections[chosen], data.kernels[chosen]);
  views[chosen].drawCharts();
  views[chosen].panes.forEach((pane) => pane.draw());
}

chooser.addEventListener("change", showChosen);
addEventListener("resize", showChosen);
showChosen();
