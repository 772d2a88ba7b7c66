// Draws a chip's SMs: a box for each GPC, in a column for each partition of L2.

const orUnknown = (number) => number ?? "unknown";

/** `groups` are the rows of a trace's `sm_groups`, and may be missing. */
function chipView(chip, groups) {
  const distinct = (sms, key) => [...new Set(sms.map((sm) => sm[key]))].sort((a, b) => (a ?? Infinity) - (b ?? Infinity));
  const box = (sms, partition, group) => {
    const use = groups?.find((each) => each.group === group && each.partition === partition);
    const pace = use?.slowness ? `, ${use.slowness < 1 ? "" : "+"}${percent(use.slowness - 1)} time for a step` : "";
    const note = use ? `: ${use.sms_used} used, to ${(use.end_ns / 1000).toFixed(1)} µs${pace}` : "";
    return element("div", { className: "sm-group" }, element("p", { className: "faint" }, `Group ${orUnknown(group)}${note}`),
      sms.filter((sm) => sm.group === group).map((sm) => element("span", { className: "sm" }, String(sm.id))));
  };
  const column = (partition) => {
    const sms = chip.sms.filter((sm) => sm.partition === partition);
    return element("div", {}, element("p", {}, `L2 partition ${orUnknown(partition)}`), distinct(sms, "group").map((group) => box(sms, partition, group)));
  };
  const cycles = ({ near_cycles: near, far_cycles: far }) => `${near} near and ${orUnknown(far)} far`;
  return element("div", {}, element("div", { className: "chip" }, distinct(chip.sms, "partition").map(column)),
    element("p", { className: "faint" }, `${chip.gpu}, card ${chip.card}. Cycles for a load from L2: ${cycles(chip.l2)}; from memory: ${cycles(chip.memory)}.`));
}
