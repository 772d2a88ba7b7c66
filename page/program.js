// Shows an optimized program: the whole, and then one part for each task.

/** Each pair of bars has its own scale, since a kernel takes a small part of a step. */
function beforeAndAfterChart(pairs) {
  const [labelWidth, longest, barHeight, rowHeight] = [250, 660, 14, 42];
  const pairView = ({ label, speedup, before, after }, number) => {
    const bar = (y, share, colour, text) => [
      shape("rect", { x: labelWidth, y, width: longest * share, height: barHeight, rx: 2, fill: colour }),
      shape("text", { x: labelWidth + longest * share + 6, y: y + barHeight - 3 }, text)];
    const top = rowHeight * number;
    return [shape("text", { x: 0, y: top + barHeight + 5 }, label),
      ...bar(top, Math.min(speedup, 1), "#cbd2dc", before),
      ...bar(top + barHeight + 2, Math.min(1 / speedup, 1), "#2563eb", after)];
  };
  return shape("svg", { viewBox: `0 0 ${CHART.width} ${rowHeight * pairs.length}`, class: "chart", role: "img" }, pairs.flatMap(pairView));
}

function programBody({ sections: [whole, ...rest], bars, parts }) {
  const chart = [element("h3", {}, "Times: PyTorch's in grey, and with the best kernels in blue"), beforeAndAfterChart(bars)];
  const partView = ({ summary, campaign }) => element("details", {}, element("summary", {}, summary), campaignBody(campaign));
  return [...sectionViews([whole]), ...(bars.length > 0 ? chart : []), ...sectionViews(rest), ...parts.map(partView)];
}
