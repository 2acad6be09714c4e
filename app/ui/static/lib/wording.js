// How numbers and places are put into words, the same in every panel.

export const percent = (fraction) => `${Math.round(fraction * 100)}%`;

export const count = (number, noun) =>
  `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

/** The number printed on a page, where that is not its position in the file. */
export const printed = ({ page, label }) =>
  label && label !== String(page) ? `printed ${label}` : "";

export const pageName = (place) =>
  printed(place) ? `Page ${place.page} (${printed(place)})` : `Page ${place.page}`;

export function fileSize(bytes) {
  if (bytes >= 2 ** 30) return `${Number((bytes / 2 ** 30).toFixed(1))} GB`;
  if (bytes >= 2 ** 20) return `${(bytes / 2 ** 20).toFixed(1)} MB`;
  return `${Math.ceil(bytes / 2 ** 10)} KB`;
}

export function timeLeft(seconds) {
  if (seconds < 55) return `${Math.max(1, Math.ceil(seconds / 5)) * 5} s left`;
  if (seconds < 5400) return `${Math.round(seconds / 60)} min left`;
  return `${(seconds / 3600).toFixed(1)} h left`;
}

const STAGES = { queued: "Waiting", reading: "Reading", indexing: "Indexing" };

export const isBusy = ({ status }) => status in STAGES;

export function jobText({ status, progress, seconds_left }) {
  if (status === "queued") return STAGES.queued;
  const left = seconds_left == null ? "" : ` · ${timeLeft(seconds_left)}`;
  return `${STAGES[status]} ${percent(progress)}${left}`;
}
