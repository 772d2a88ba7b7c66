// Shows the report of a campaign, above its kernels' traces.

const CHART = { width: 1000, height: 260, left: 52, bottom: 24 };

/** Each iteration is [score or null, description]. Slow outliers and failures are drawn at the bottom edge. */
function scoreChart(iterations) {
  const seed = iterations[0][0];
  const high = iterations.reduce((most, [score]) => Math.max(most, score), 1);
  const margin = Math.max(high - Math.min(seed, 1), 0.04) / 6;
  const [low, top] = [Math.min(seed, 1) - 2 * margin, high + margin / 2];
  const x = (number) => CHART.left + 8 + (number * (CHART.width - CHART.left - 24)) / Math.max(iterations.length - 1, 1);
  const y = (score) => 6 + ((top - Math.max(score ?? low, low)) / (top - low)) * (CHART.height - CHART.bottom - 12);
  const level = (score, label, colour) => [
    shape("line", { x1: CHART.left, x2: CHART.width, y1: y(score), y2: y(score), stroke: colour, "stroke-dasharray": "4 3" }),
    shape("text", { x: 0, y: y(score) + 4, fill: colour }, `${score.toFixed(3)}×`),
    shape("text", { x: CHART.width, y: y(score) + 14, fill: colour, "text-anchor": "end" }, label)];
  let best = seed;
  const steps = iterations.map(([score], number) => (score > best ? `H${x(number)}V${y((best = score))}` : ""));
  const points = iterations.map(([score, text], number) =>
    shape("circle", { cx: x(number), cy: y(score), r: iterations.length > 300 ? 1.5 : 4, fill: score === null ? "#dc2626" : "#2563eb" }, shape("title", {}, text)));
  const ticks = [...new Set([0, 0.25, 0.5, 0.75, 1].map((part) => Math.round(part * (iterations.length - 1))))];
  return shape("svg", { viewBox: `0 0 ${CHART.width} ${CHART.height}`, class: "chart", role: "img" },
    level(1, "the reference", "#1c2430"), level(seed, "the seed", "#667085"), best > seed ? level(best, "", "#16a34a") : [],
    shape("path", { d: `M${x(0)} ${y(seed)}${steps.join("")}H${x(iterations.length - 1)}`, fill: "none", stroke: "#16a34a", "stroke-width": 2 }),
    points, ticks.map((number) => shape("text", { x: x(number), y: CHART.height - 4, fill: "#667085", "text-anchor": "middle" }, number || "seed")));
}

function sectionText(text) {
  const isDiff = text.startsWith("--- ");
  const kinds = { "+": "added", "-": "removed", "@": "faint" };
  return element("pre", { className: isDiff ? "" : "wrapped" },
    text.trimEnd().split("\n").map((line) => element("div", { className: (isDiff && kinds[line[0]]) || "" }, line || " ")));
}

const sectionViews = (sections) => sections.flatMap(({ title, text }) => [element("h3", {}, title), sectionText(text)]);

function campaignBody(campaign) {
  const hasChart = (campaign.iterations[0]?.[0] ?? null) !== null;
  return [...(hasChart ? [element("h3", {}, "Speed by iteration; red ones failed"), scoreChart(campaign.iterations)] : []),
    ...sectionViews([{ title: "Result", text: campaign.result }, ...campaign.sections]),
    ...(campaign.chip ? [element("h3", {}, "The chip that ran the seed"), chipView(campaign.chip)] : [])];
}

function bodyOf(campaign) {
  if (campaign.profile) return profileBody(campaign);
  if (campaign.intervals) return seriesBody(campaign);
  if (campaign.parts) return programBody(campaign);
  return campaign.arms ? studyBody(campaign) : campaignBody(campaign);
}

function campaignView(campaign) {
  return element("article", { className: "campaign" },
    element("h1", {}, campaign.title),
    campaign.origin.trimEnd().split("\n").map((line) => element("p", { className: "faint" }, line)),
    bodyOf(campaign));
}
