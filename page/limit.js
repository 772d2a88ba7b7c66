// The limit that binds a kernel, and the kernel's place on a roofline.

const ROOFLINE = { width: 520, height: 220, left: 74, right: 14, top: 8, bottom: 34 };
const LIMIT_NAMES = { memory: "memory", tensor: "the tensor cores", compute: "compute", launch: "the launch" };
const LIMIT_REMEDIES = {
  memory: "only moving fewer bytes, or fusing, can help",
  tensor: "only fewer operations, or a narrower type, can help",
  compute: "only fewer operations, or a faster pipe, can help",
  launch: "only fusing, or more work in a launch, can help",
};
/** As in `Limit::is_reached`. */
const SHARE_THAT_REACHES = 0.9;

function withPrefix(value, unit) {
  const power = Math.min(Math.max(Math.floor(Math.log10(value) / 3 + 1e-9), 0), 5);
  return `${Number((value / 1000 ** power).toPrecision(3))} ${["", "k", "M", "G", "T", "P"][power]}${unit}`;
}

/** Both axes are logarithmic, so all of the limit's figures must be positive. */
function roofline(limit) {
  const { width, height, left, right, top, bottom } = ROOFLINE;
  const { peak_bytes_per_second: bandwidth, peak_flops_per_second: peak } = limit;
  const intensity = limit.flops / limit.bytes;
  const rate = (1e6 * limit.flops) / limit.microseconds;
  const ridge = peak / bandwidth;
  const roof = (at) => Math.min(peak, at * bandwidth);
  const [first, last] = [Math.floor(Math.log10(Math.min(intensity, ridge)) - 0.5), Math.ceil(Math.log10(Math.max(intensity, ridge)) + 0.7)];
  const [low, high] = [Math.floor(Math.log10(Math.min(rate / 2, roof(10 ** first)))), Math.log10(Math.max(rate, peak))];
  const x = (at) => left + ((Math.log10(at) - first) * (width - left - right)) / (last - first);
  const y = (flops) => top + 14 + ((high - Math.log10(flops)) * (height - top - 14 - bottom)) / (high - low);
  const decades = (from, to) => {
    const step = Math.ceil((to - from) / 7);
    return Array.from({ length: Math.floor((to - from) / step) + 1 }, (_, at) => 10 ** (from + step * at));
  };
  const label = (text, atX, atY, anchor, more = {}) => shape("text", { x: atX, y: atY, "text-anchor": anchor, ...more }, text);
  const slope = (180 / Math.PI) * Math.atan2(y(peak) - y(roof(10 ** first)), x(ridge) - left);
  const isRight = x(intensity) > width - 130;
  return shape("svg", { viewBox: `0 0 ${width} ${height}`, class: "roofline", role: "img", "aria-label": "Roofline" },
    decades(first, last).flatMap((at) => [
      shape("line", { x1: x(at), x2: x(at), y1: top, y2: height - bottom }), label(String(Number(at.toPrecision(1))), x(at), height - bottom + 14, "middle")]),
    decades(low, high).flatMap((at) => [
      shape("line", { x1: left, x2: width - right, y1: y(at), y2: y(at) }), label(withPrefix(at, "FLOP/s"), left - 5, y(at) + 4, "end")]),
    label("FLOP per byte", (left + width - right) / 2, height - 3, "middle"),
    shape("path", { class: "roof", d: `M${left} ${y(roof(10 ** first))}L${x(ridge)} ${y(peak)}H${width - right}` }),
    label(withPrefix(bandwidth, "B/s"), 12, -6, "start", { transform: `translate(${left} ${y(roof(10 ** first))}) rotate(${slope})` }),
    label(withPrefix(peak, "FLOP/s"), width - right - 3, y(peak) - 6, "end"),
    shape("path", { class: "gap", d: `M${x(intensity)} ${y(rate)}V${y(roof(intensity))}` }),
    shape("circle", { cx: x(intensity), cy: y(rate), r: 4.5 }, shape("title", {}, `${Number(intensity.toPrecision(3))} FLOP per byte`)),
    label("this kernel", x(intensity) + (isRight ? -8 : 8), y(rate) + 14, isRight ? "end" : "start", { class: "kernel-label" }));
}

function limitView({ limit, metrics_problem: problem }) {
  if (!limit) return element("div", {}, problem ? [element("h3", {}, "Limit"), element("p", {}, `Unknown: ${problem}.`)] : []);
  const use = (amount, peak, unit) => amount > 0 && peak > 0 && limit.microseconds > 0
    ? `${withPrefix(amount, unit)} at ${withPrefix((1e6 * amount) / limit.microseconds, `${unit}/s`)}, of a peak of ${withPrefix(peak, `${unit}/s`)}.` : null;
  const uses = [use(limit.bytes, limit.peak_bytes_per_second, "B"), use(limit.flops, limit.peak_flops_per_second, "FLOP")];
  const outlook = limit.share_of_peak >= SHARE_THAT_REACHES
    ? `It is at its limit: ${LIMIT_REMEDIES[limit.kind]}.`
    : `At the limit, it would take ${(limit.share_of_peak * limit.microseconds).toFixed(1)} µs.`;
  return element("div", {}, element("h3", {}, "Limit"),
    element("div", { className: "limit" },
      element("div", {},
        element("p", {}, element("b", {}, `Bound by ${LIMIT_NAMES[limit.kind]}: ${percent(limit.share_of_peak)} of the peak.`), ` ${outlook}`),
        meter(limit.share_of_peak),
        uses.filter(Boolean).map((text) => element("p", { className: "faint" }, text))),
      uses.every(Boolean) ? roofline(limit) : null));
}
