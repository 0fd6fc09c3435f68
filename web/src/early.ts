// Large event files take longer to read than the page takes to load, so the two go on together. It
// imports nothing, so that it runs first.
const job = /^\/console\/jobs\/(\d+)\/curves/.exec(location.pathname)?.[1];
const bearer = localStorage.getItem("shunter.token");
if (job && bearer) {
  const headers = { Authorization: `Bearer ${bearer}` };
  // Past the last chart, so that nothing is drawn.
  fetch(`/shunter/v1/console/curves?job=${job}&offset=${2 ** 31}`, { headers }).catch(() => {});
}
