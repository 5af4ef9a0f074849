// Import files that are dropped on any page, chosen, or found by the server: one request each.

const importer = document.getElementById("importer");
const picker = document.getElementById("import-files");
const veil = document.getElementById("drop-veil");
const results = importer.querySelector("ul");
const progress = importer.querySelector("progress");

// Each entry is the fields of one request: a name, and a file or a path.
let waiting = [];

async function start(entries) {
  if (!entries.length) return;
  waiting.push(...entries);
  if (!importer.open) {
    results.replaceChildren();
    importer.showModal();
  }
  if (importer.ariaBusy === "true") return;
  importer.ariaBusy = "true";
  while (waiting.length) {
    showProgress();
    results.insertAdjacentHTML("beforeend", await send(waiting.shift()));
  }
  importer.ariaBusy = "false";
}

function showProgress() {
  const done = results.childElementCount;
  progress.max = done + waiting.length;
  // Without a value the bar keeps moving, which suits a single long file.
  if (done) progress.value = done;
  else progress.removeAttribute("value");
}

async function send(fields) {
  const body = new FormData();
  for (const [name, value] of Object.entries(fields)) body.append(name, value);
  const headers = { "X-CSRFToken": importer.dataset.token };
  const response = await fetch(importer.dataset.url, { method: "POST", body, headers }).catch(() => null);
  if (response?.ok) return response.text();
  const failure = importer.querySelector("template").content.firstElementChild.cloneNode(true);
  failure.querySelector("strong").textContent = fields.name;
  return failure.outerHTML;
}

const upload = (file) => ({ name: file.name, file });
const promised = (call) => new Promise(call);

/** The files within a dropped folder that may be transcripts. */
async function filesIn(folder) {
  const reader = folder.createReader();
  const files = [];
  for (let batch; (batch = await promised(reader.readEntries.bind(reader))).length; ) {
    for (const entry of batch) {
      if (entry.isDirectory) files.push(...(await filesIn(entry)));
      else if (/(?<!\.meta)\.(jsonl?|traj|zstd?)(\.gz)?$/i.test(entry.name)) {
        files.push(await promised(entry.file.bind(entry)));
      }
    }
  }
  return files;
}

function dropped(item) {
  const entry = item.webkitGetAsEntry();
  return entry?.isDirectory ? filesIn(entry) : (item.getAsFile() ?? []);
}

// A dialog may have a file field of its own, which must get what is dropped on it.
const isOurs = ({ dataTransfer }) =>
  dataTransfer?.types.includes("Files") && !document.getElementById("dialog").open;

document.addEventListener("dragover", (event) => {
  if (!isOurs(event)) return;
  event.preventDefault();
  veil.hidden = importer.open;
});

veil.addEventListener("dragleave", () => (veil.hidden = true));

document.addEventListener("drop", async (event) => {
  if (!isOurs(event)) return;
  event.preventDefault();
  veil.hidden = true;
  const files = await Promise.all([...event.dataTransfer.items].map(dropped));
  start(files.flat().map(upload));
});

picker.addEventListener("change", () => {
  start([...picker.files].map(upload));
  picker.value = "";
});

importer.addEventListener("close", () => (waiting = []));

document.addEventListener("click", ({ target }) => {
  const { chooseFiles, importPath, name } = target.closest("button")?.dataset ?? {};
  if (chooseFiles !== undefined) picker.click();
  if (importPath) start([{ name, path: importPath }]);
});
