const form = document.getElementById("filters");
const { words, engine, family, kind, shown } = form.elements;
const findings = [...document.querySelectorAll(".finding")].map((element) => ({
  element,
  ...element.dataset,
  words: `${element.dataset.words} ${element.querySelector("summary").textContent}`.toLowerCase(),
}));

function filter() {
  const wanted = words.value.toLowerCase().split(/\s+/);
  for (const finding of findings) {
    finding.element.hidden = !(
      wanted.every((word) => finding.words.includes(word)) &&
      ["", finding.engine].includes(engine.value) &&
      ["", finding.kind].includes(kind.value) &&
      ["", ...finding.families.split("/")].includes(family.value)
    );
  }
  shown.value = `${findings.filter(({ element }) => !element.hidden).length} of ${findings.length}`;
}

function openLinked() {
  const linked = document.getElementById(location.hash.slice(1));
  if (linked?.matches(".finding")) {
    linked.hidden = false;
    linked.open = true;
    linked.scrollIntoView();
  }
}

form.addEventListener("input", filter);
form.addEventListener("submit", (event) => event.preventDefault());
for (const link of document.querySelectorAll("#matrix a")) {
  link.addEventListener("click", () => {
    form.reset();
    engine.value = link.dataset.engine;
    family.value = link.dataset.family;
    filter();
  });
}
addEventListener("hashchange", openLinked);
form.hidden = findings.length === 0;
filter();
openLinked();
