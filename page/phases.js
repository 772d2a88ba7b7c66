// The table of phases, and the details of the selected phase.

const LEAST_SHARE_LISTED = 0.002;
const LONGEST_CYCLES_DRAWN = 1e6;

/** Draws a phase's durations on a log axis from 10 to a million cycles. Each quantile step is 5% of the passes. */
function distribution(phase, width, height) {
  const canvas = element("canvas", { width: 2 * width, height: 2 * height, style: `width: ${width}px; height: ${height}px` });
  const pen = canvas.getContext("2d");
  pen.scale(2, 2);
  const x = (cycles) => (width * Math.log(Math.min(Math.max(cycles, 10), LONGEST_CYCLES_DRAWN) / 10)) / Math.log(LONGEST_CYCLES_DRAWN / 10);
  pen.fillStyle = "#dde2ea";
  for (let cycles = 10; cycles <= LONGEST_CYCLES_DRAWN; cycles *= 10) pen.fillRect(x(cycles) - 0.5, 0, 1, height);
  const edges = phase.quantile_cycles.map(x);
  const density = new Float64Array(Math.floor(width / 3) + 1);
  edges.slice(1).forEach((edge, at) => {
    const [first, last] = [edges[at], edge].map((each) => Math.floor(each / 3));
    for (let bin = first; bin <= last; ++bin) density[bin] += 1 / (last - first + 1);
  });
  const tallest = Math.max(...density);
  pen.fillStyle = phase.kind === "buffer_wait" ? "#94a3b8" : KINDS[phase.kind][1];
  density.forEach((share, bin) => pen.fillRect(3 * bin, height, 3, -height * Math.sqrt(share / tallest)));
  return canvas;
}

/** Returns the table, and its rows by phase. */
function phaseTable(trace, pick) {
  const rows = new Map();
  const table = element("table", {}, tableRow("th", ["", "count", "median", "p95", "share", "lost", "10 to 10⁶ cycles"]));
  for (const role of trace.roles) {
    for (const stage of ["prologue", "steady", "tail"]) {
      const phases = role.phases.filter((phase) => phase.stage === stage);
      const sum = (key) => percent(phases.reduce((total, phase) => total + phase[key], 0));
      if (phases.length === 0) continue;
      table.append(tableRow("td", [`${role.name}, ${stage}`, "", "", "", sum("share"), sum("lost_share"), ""], { className: "group" }));
      for (const phase of phases.filter((each) => each.share >= LEAST_SHARE_LISTED)) {
        const name = [swatch(phase.kind), `${phase.name} `, element("span", { className: "faint" }, phase.source || hex(phase.from_offset))];
        const cells = [name, phase.count, phase.median_cycles, phase.p95_cycles, percent(phase.share), percent(phase.lost_share), distribution(phase, 150, 14)];
        rows.set(phase, table.appendChild(tableRow("td", cells, pickable(() => pick(phase)))));
      }
    }
  }
  return { table, rows };
}

function codeView(trace, phase) {
  const { listing } = trace;
  if (!listing) return element("p", { className: "faint" }, "This trace holds no listing of the code.");
  const samples = new Map();
  for (const count of trace.samples) samples.set(count.offset, (samples.get(count.offset) ?? 0) + count.samples);
  const places = new Set();
  const sass = element("pre", { className: "sass" }, element("div", { className: "faint" }, `offset ${samples.size > 0 ? "samples" : ""}`));
  for (const { from_offset, end_offset } of phase.code) {
    const end = Math.min(end_offset / listing.bytes_each, listing.instructions.length);
    for (let index = Math.floor(from_offset / listing.bytes_each); index < end; ++index) {
      if (listing.instructions[index] === "") continue;
      const offset = index * listing.bytes_each;
      const count = samples.size > 0 ? String(samples.get(offset) ?? "").padStart(7) : "";
      places.add(listing.source.places[index]);
      sass.append(element("div", {}, `${hex(offset)} ${count} ${listing.instructions[index]}`));
    }
  }
  const source = element("pre", { className: "source" });
  let last = null;
  listing.source.lines.forEach((line, place) => {
    if (![-2, -1, 0, 1, 2].some((near) => place + near >= 0 && places.has(place + near))) return;
    if (last?.file !== line.file || last.line + 1 !== line.line) source.append(element("div", { className: "faint" }, line.file));
    source.append(element("div", { className: places.has(place) ? "picked" : "" }, `${String(line.line).padStart(4)} ${line.text}`));
    last = line;
  });
  return element("div", { className: "code" }, last ? source : null, sass);
}

function phaseDetail(trace, phase) {
  const stalls = phase.stalls.slice(0, 5).map((stall) => `${stall.reason} ${percent(stall.share)}`);
  const notes = [
    `${phase.count} passes: median ${phase.median_cycles}, p95 ${phase.p95_cycles}, longest ${phase.max_cycles} cycles.`,
    trace.tensor && phase.overlap_share !== null && `MMAs run in ${percent(phase.overlap_share)} of it.`,
    phase.wait && `It ${phase.wait}.`,
    stalls.length > 0 && `Stalls: ${stalls.join(", ")}.`,
    trace.no_stalls_because && `No stall reasons: ${trace.no_stalls_because}.`,
  ];
  return [
    element("h3", {}, "The chosen phase"),
    element("h2", {}, swatch(phase.kind), `${phase.name} at ${hex(phase.from_offset)} ${phase.source}`),
    element("p", {}, notes.filter(Boolean).join(" ")),
    codeView(trace, phase),
  ];
}
