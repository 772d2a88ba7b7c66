// The zoomable timeline. Drawing a frame costs at most one binary search per pixel of each visible row.

const LABEL_WIDTH = 128;
const AXIS_HEIGHT = 20;
const SHORTEST_SPAN_NS = 20;

/** Intervals that do not overlap, in order. Times are in nanoseconds. */
class Row {
  starts = [];
  ends = [];
  colours = [];
  subjects = [];

  constructor(label, height, describe) {
    Object.assign(this, { label, height, describe });
  }

  add(start, end, colour, subject) {
    this.starts.push(start);
    this.ends.push(end);
    this.colours.push(colour);
    this.subjects.push(subject);
  }

  firstEndingAfter(time, low = 0) {
    for (let high = this.ends.length; low < high; ) {
      const middle = (low + high) >> 1;
      if (this.ends[middle] > time) high = middle;
      else low = middle + 1;
    }
    return low;
  }
}

function blockRows(sm) {
  const lanes = sm.blocks.length > 0 ? sm.blocks : [[]];
  return lanes.map((lane, number) => {
    const height = number === 0 ? 13 : 4;
    const row = new Row(number === 0 ? `SM ${sm.id}` : "", height, (block) => `block ${block}`);
    lane.forEach(([start, end, block], at) => row.add(start, end, at % 2 ? "#94a3b8" : "#b6c2d2", block));
    if (number === 0 && sm.kept) row.opens = sm;
    return row;
  });
}

function keptRows(trace, kept) {
  const ns = (cycle) => kept.origin_ns + cycle / kept.cycles_per_ns;
  const rows = kept.lanes.map((lane) => {
    const row = new Row(`   ${lane[0].warp} ${lane[0].role}`, 15, (phase, start) => {
      const track = lane.findLast((each) => ns(each.start) <= start);
      return `${phase.name} at ${hex(phase.from_offset)} ${phase.source}\nblock ${track.block}, warp ${track.warp}`;
    });
    for (const track of lane) {
      const phases = trace.roles.find((role) => role.name === track.role).phases;
      let cycle = track.start;
      track.cycles.forEach((cycles, step) => {
        const phase = phases[track.phases[step]];
        if (phase) row.add(ns(cycle), ns(cycle + cycles), KINDS[phase.kind][1], phase);
        cycle += cycles;
      });
    }
    return row;
  });
  const tensor = new Row("   tensor core 0", 15, () => "MMAs, modelled at the peak rate");
  for (const [start, end] of kept.tensor) tensor.add(ns(start), ns(end), "#1c2430", null);
  return kept.tensor.length > 0 ? [...rows, tensor] : rows;
}

class Timeline {
  picked = null;
  onpick = () => {};
  onzoom = () => {};
  opened = new Map();

  constructor(trace) {
    this.trace = trace;
    this.canvas = element("canvas", { tabIndex: 0 });
    this.filler = element("div");
    this.tip = element("div", { className: "tip", hidden: true });
    this.element = element("div", { className: "timeline" }, this.canvas, this.filler, this.tip);
    this.sms = trace.sms.toSorted((a, b) => !a.kept - !b.kept).map((sm) => [sm, blockRows(sm)]);
    const first = trace.sms.find((sm) => sm.kept);
    if (first) this.opened.set(first, keptRows(trace, first.kept));
    const keptEnds = [...this.opened.values()].flat().map((row) => row.ends.at(-1) ?? 0);
    this.end = Math.max(trace.span_ns, SHORTEST_SPAN_NS, ...keptEnds);
    this.layOut();
    this.show(0, this.end);
    this.listen();
  }

  layOut() {
    this.rows = this.sms.flatMap(([sm, rows]) => [...rows, ...(this.opened.get(sm) ?? [])]);
    let top = AXIS_HEIGHT;
    for (const row of this.rows) top = (row.top = top) + row.height + 1;
    this.filler.style.height = `${Math.max(top - 398, 0)}px`;
  }

  toggle(sm) {
    if (!this.opened.delete(sm)) this.opened.set(sm, keptRows(this.trace, sm.kept));
    this.layOut();
    this.redraw();
  }

  show(start, span) {
    this.span = Math.min(Math.max(span, SHORTEST_SPAN_NS), 2 * this.end);
    this.start = Math.max(Math.min(start, this.end - this.span / 2), 0);
    this.redraw();
  }

  /** Shows a few iterations of the main loop, from the middle of the first kept block. */
  showLoop(span) {
    const sm = this.trace.sms.find((each) => each.kept);
    const track = sm?.kept.lanes.flat().find((each) => each.role === this.trace.pacing_role);
    if (!track) return;
    const cycles = track.cycles.slice(0, Math.min(track.cycles.length / 3, 100)).reduce((a, b) => a + b, 0);
    this.show(sm.kept.origin_ns + (track.start + cycles) / sm.kept.cycles_per_ns, span);
  }

  zoom(factor, time) {
    this.show(time - (time - this.start) * factor, this.span * factor);
    this.onzoom(this.span);
  }

  get nsPerPixel() {
    return this.span / Math.max(this.canvas.clientWidth - LABEL_WIDTH, 1);
  }

  /** Returns what lies under the pointer. */
  hit(event) {
    const box = this.canvas.getBoundingClientRect();
    const x = event.clientX - box.left - LABEL_WIDTH;
    const y = event.clientY - box.top + this.element.scrollTop;
    const row = this.rows.find((each) => y >= each.top && y <= each.top + each.height);
    const time = this.start + x * this.nsPerPixel;
    const at = row?.firstEndingAfter(time);
    return { row, time, inPlot: x >= 0, at: x >= 0 && row?.starts[at] <= time ? at : null };
  }

  listen() {
    const canvas = this.canvas;
    let dragged = 0;
    canvas.onpointerdown = () => (dragged = 0);
    canvas.onpointermove = (event) => {
      if (event.buttons !== 1) return this.hover(event);
      dragged += Math.abs(event.movementX) + Math.abs(event.movementY);
      this.element.scrollTop -= event.movementY;
      this.show(this.start - event.movementX * this.nsPerPixel, this.span);
    };
    canvas.onpointerleave = () => (this.tip.hidden = true);
    canvas.onclick = (event) => {
      const { row, at } = this.hit(event);
      if (dragged > 3 || !row) return;
      if (row.opens) this.toggle(row.opens);
      else if (row.subjects[at]?.kind) this.onpick(row.subjects[at]);
    };
    canvas.addEventListener("wheel", (event) => {
      const { inPlot, time } = this.hit(event);
      if (!inPlot) return;
      event.preventDefault();
      this.zoom(Math.exp(event.deltaY / 300), time + event.deltaX * this.nsPerPixel);
    }, { passive: false });
    canvas.onkeydown = (event) => {
      const factor = { w: 0.7, s: 1 / 0.7 }[event.key];
      const shift = { a: -0.2, d: 0.2 }[event.key];
      if (factor) this.zoom(factor, this.start + this.span / 2);
      if (shift) this.show(this.start + shift * this.span, this.span);
    };
    this.element.onscroll = () => this.redraw();
    new ResizeObserver(() => this.draw()).observe(canvas);
  }

  hover(event) {
    const { row, at } = this.hit(event);
    this.tip.hidden = at === null;
    if (at === null) return;
    const ns = row.ends[at] - row.starts[at];
    const cycles = this.trace.sm_megahertz ? `, ${Math.round((ns * this.trace.sm_megahertz) / 1000)} cycles` : "";
    this.tip.textContent = `${row.describe(row.subjects[at], row.starts[at])}\n${(ns / 1000).toFixed(3)} µs${cycles}`;
    this.tip.style.left = `${Math.min(event.clientX + 12, innerWidth - this.tip.offsetWidth - 20)}px`;
    this.tip.style.top = `${event.clientY + 14}px`;
  }

  redraw() {
    cancelAnimationFrame(this.frame);
    this.frame = requestAnimationFrame(() => this.draw());
  }

  draw() {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    this.canvas.width = width * devicePixelRatio;
    this.canvas.height = height * devicePixelRatio;
    const pen = this.canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = "10.5px system-ui, sans-serif";
    pen.textBaseline = "middle";
    for (const row of this.rows) {
      const top = row.top - this.element.scrollTop;
      if (top + row.height > AXIS_HEIGHT && top < height) this.drawRow(pen, row, top, width - LABEL_WIDTH);
    }
    this.drawAxis(pen, width);
  }

  drawRow(pen, row, top, width) {
    const scale = this.nsPerPixel;
    const mark = row.opens ? (this.opened.has(row.opens) ? "▾ " : "▸ ") : "";
    pen.fillStyle = row.opens ? "#2563eb" : "#667085";
    pen.fillText(mark + row.label, 6, top + row.height / 2);
    for (let x = 0, at = 0; x < width; ) {
      at = row.firstEndingAfter(this.start + (x + 0.5) * scale, at);
      if (at === row.starts.length) break;
      const from = Math.max(x, Math.round((row.starts[at] - this.start) / scale));
      x = Math.min(Math.max(from + 1, Math.round((row.ends[at] - this.start) / scale)), width);
      if (from >= width) break;
      const phase = row.subjects[at]?.kind ? row.subjects[at] : null;
      pen.fillStyle = row.colours[at];
      pen.fillRect(LABEL_WIDTH + from, top, x - from, row.height);
      if (phase && x - from > 6 * phase.name.length + 8) {
        pen.fillStyle = /tensor_wait|buffer_wait|math/.test(phase.kind) ? "#1c2430" : "#fff";
        pen.fillText(phase.name, LABEL_WIDTH + from + 4, top + row.height / 2);
      }
      if (phase && phase === this.picked) {
        pen.fillStyle = "#1c2430";
        pen.fillRect(LABEL_WIDTH + from, top + row.height - 2, x - from, 2);
      }
    }
  }

  drawAxis(pen, width) {
    pen.fillStyle = "#f3f5f9";
    pen.fillRect(0, 0, width, AXIS_HEIGHT - 2);
    pen.fillStyle = "#667085";
    const decade = 10 ** Math.floor(Math.log10(90 * this.nsPerPixel));
    const step = [1, 2, 5, 10].map((each) => each * decade).find((each) => each >= 90 * this.nsPerPixel);
    for (let tick = Math.ceil(this.start / step); tick * step < this.start + this.span; ++tick) {
      const x = LABEL_WIDTH + (tick * step - this.start) / this.nsPerPixel;
      pen.fillRect(x, 2, 1, AXIS_HEIGHT - 4);
      pen.fillText(`${+((tick * step) / 1000).toFixed(4)} µs`, x + 4, AXIS_HEIGHT / 2);
    }
  }
}
