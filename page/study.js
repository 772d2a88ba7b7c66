// Shows the report of a study, of one task or of several.

const ARM_COLOURS = ["#64748b", "#f59e0b", "#16a34a", "#2563eb", "#dc2626", "#9333ea", "#0e7490", "#f472b6"];

/** Plots the best score so far: each run as a thin line, and each arm's median as a thick one. */
function curveChart({ arms, targets, budget }) {
  const height = 1.5 * CHART.height;
  const scores = arms.flatMap((arm) => arm.runs.flatMap((run) => run.best_so_far)).filter((score) => score > 0);
  const [low, high] = [Math.min, Math.max].map((pick) => [...scores, ...targets].reduce((a, b) => pick(a, b)));
  const margin = Math.max(high - low, 0.02) / 20;
  const x = (number) => CHART.left + 8 + (number * (CHART.width - CHART.left - 24)) / budget;
  const y = (score) => ((high + margin - Math.max(score, low)) / (high - low + 2 * margin)) * (height - CHART.bottom);
  const level = (score, dashes) => [
    shape("line", { x1: CHART.left, x2: CHART.width, y1: y(score), y2: y(score), stroke: "#c3cad6", "stroke-dasharray": dashes }),
    shape("text", { x: 0, y: y(score) + 4, fill: "#667085" }, `${score.toFixed(3)}×`)];
  // The arms' curves are offset slightly, since they often coincide.
  const curve = ({ name, best_so_far: best }, at, style) => best.length === 0 ? [] : shape("path", {
    d: `M${x(0)} ${y(best[0])}${best.map((score, number) => `H${x(number)}V${y(score)}`).join("")}`,
    transform: `translate(${2.5 * (at - (arms.length - 1) / 2)} ${2.5 * (at - (arms.length - 1) / 2)})`,
    fill: "none", stroke: ARM_COLOURS[at], ...style }, shape("title", {}, name));
  const ends = [low, high].filter((end) => targets.every((target) => Math.abs(target - end) > margin));
  const ticks = [...new Set(Array.from({ length: 11 }, (_, part) => Math.round((part * budget) / 10)))];
  return shape("svg", { viewBox: `0 0 ${CHART.width} ${height}`, class: "chart", role: "img" },
    targets.flatMap((target) => level(target, "4 3")), ends.flatMap((end) => level(end, "1 5")),
    arms.flatMap((arm, at) => arm.runs.flatMap((run) => curve(run, at, { class: "run", opacity: 0.45 }))),
    arms.flatMap((arm, at) => curve(arm, at, { class: "median", "stroke-width": 2.5 })),
    ticks.map((number) => shape("text", { x: x(number), y: height - 4, fill: "#667085", "text-anchor": "middle" }, number || "seed")));
}

function studyBody(study) {
  const [verdict, ...rest] = study.sections;
  const key = ({ name }, at) => element("span", {}, element("span", { className: "swatch", style: `background: ${ARM_COLOURS[at]}` }), name);
  return [...sectionViews([verdict]),
    element("h3", {}, "Best speed-up by iteration: runs are thin, medians thick, targets dashed"),
    curveChart(study), element("div", { className: "legend" }, study.arms.map(key)), ...sectionViews(rest)];
}

/** Draws each row's estimate and interval around the line of no difference. Ratios have a logarithmic axis. */
function intervalChart({ rows, are_ratios: areRatios }) {
  const [labelWidth, rowHeight] = [330, 22];
  const place = areRatios ? Math.log2 : (share) => share;
  const [step, label] = areRatios
    ? [1, (at) => (at < 0 ? `1/${2 ** -at}` : `${2 ** at}×`)]
    : [0.1, (at) => `${at > 0 ? "+" : ""}${Math.round(100 * at)}`];
  const reach = Math.max(step, ...rows.flatMap(({ low, high }) => [low, high].map((end) => Math.abs(place(end)))));
  const tick = step * Math.ceil(reach / step / 5);
  const ticksASide = Math.ceil(reach / tick);
  const x = (at) => labelWidth + ((at / (tick * ticksASide) + 1) / 2) * (CHART.width - labelWidth - 24);
  const bottom = rowHeight * rows.length;
  const ticks = Array.from({ length: 2 * ticksASide + 1 }, (_, number) => (number - ticksASide) * tick);
  const rowView = (row, number) => {
    const y = rowHeight * (number + 0.5);
    const colour = place(row.low) > 0 || place(row.high) < 0 ? "#2563eb" : "#64748b";
    return [shape("text", { x: 0, y: y + 4 }, row.label),
      shape("line", { class: "interval", x1: x(place(row.low)), x2: x(place(row.high)), y1: y, y2: y, stroke: colour, "stroke-width": 2 }),
      shape("circle", { cx: x(place(row.estimate)), cy: y, r: 4, fill: colour })];
  };
  return shape("svg", { viewBox: `0 0 ${CHART.width} ${bottom + CHART.bottom}`, class: "chart", role: "img" },
    ticks.flatMap((at) => [shape("line", { x1: x(at), x2: x(at), y1: 0, y2: bottom, stroke: at === 0 ? "#1c2430" : "#dde2ea" }),
      shape("text", { x: x(at), y: bottom + 16, fill: "#667085", "text-anchor": "middle" }, label(at))]),
    rows.flatMap(rowView));
}

function seriesBody({ sections: [verdict, ...rest], intervals }) {
  const title = intervals.are_ratios ? "Ratios of the iterations to the main targets" : "Differences in the share of the possible gain, in points";
  const chart = [element("h3", {}, title), intervalChart(intervals)];
  return [...sectionViews([verdict]), ...(intervals.rows.length > 0 ? chart : []), ...sectionViews(rest)];
}
