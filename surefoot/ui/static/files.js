// The files that a run has written. They need the token, so they are fetched here and not linked to.

import {request} from "./api.js";
import {t} from "./words.js";

const addresses = new Map(); // so that drawing again fetches nothing

function addressOf(report, number) {
  const path = `runs/${report.run_id}/files/${number}`;
  if (!addresses.has(path)) {
    const address = request(path).then(async response => URL.createObjectURL(await response.blob()));
    address.catch(() => addresses.delete(path));
    addresses.set(path, address);
  }
  return addresses.get(path);
}

export function addFiles(parent, report) {
  report.files?.forEach((path, number) => {
    const name = path.split(/[\\/]/).at(-1);
    if (name.endsWith(".png")) {
      const chart = add(parent, "img", "", {className: "chart", alt: name, width: 1080, height: 660});
      addressOf(report, number).then(address => { chart.src = address; }, () => chart.remove());
    }
    const save = async () => Object.assign(document.createElement("a"), {href: await addressOf(report, number), download: name}).click();
    add(parent, "button", t("page.download", {name}), {className: "link source", onclick: save});
  });
}
