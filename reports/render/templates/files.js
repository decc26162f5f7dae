// Downloads and copying. The files come from the archive that the page carries.
const textOf = (id) => document.getElementById(id).textContent;
const bytesOf = (id) => Uint8Array.from(atob(textOf(id)), (char) => char.charCodeAt(0));

function inflate(bytes) {
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate-raw")));
}

function contentOf(file) {
  if (file === "study.yaml") return textOf("study");
  if (file === "report.zip") return bytesOf("archive");
  return inflate(bytesOf("archive").subarray(...JSON.parse(textOf("spans"))[file])).arrayBuffer();
}

async function download(file) {
  const blob = new Blob([await contentOf(file)], { type: "application/octet-stream" });
  const link = { href: URL.createObjectURL(blob), download: file.split("/").at(-1) };
  Object.assign(document.createElement("a"), link).click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}

async function copy(button) {
  // If the browser refuses, as it does on plain HTTP, the text is at least selected.
  getSelection().selectAllChildren(document.getElementById(button.dataset.copy));
  await navigator.clipboard.writeText(textOf(button.dataset.copy));
  button.classList.add("done");
  setTimeout(() => button.classList.remove("done"), 2000);
}

document.addEventListener("click", ({ target }) => {
  if (target.dataset.file) download(target.dataset.file);
  if (target.dataset.copy) copy(target);
});
