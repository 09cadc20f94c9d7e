// Connects the annotator to server.py.

async function sendHttpRequest(request) {
  const reply = await fetch("request", {
    method: "POST",
    headers: { Authorization: `Bearer ${location.hash.slice(1)}` },
    body: JSON.stringify(request),
  }).catch(() => {
    throw new Error("The server does not answer. Edits up to the last one shown are saved.");
  });
  if (!reply.ok) throw new Error("Open the whole URL that tgmcf annotate printed last.");
  const bytes = new Uint8Array(await reply.arrayBuffer());
  const lineEnd = bytes.indexOf(10);
  const response = JSON.parse(new TextDecoder().decode(bytes.subarray(0, lineEnd)));
  return [response, bytes.subarray(lineEnd + 1)];
}

window.onhashchange = () => location.reload();
new Annotator(document.body, sendHttpRequest).root.focus();
