// Runs before a release that is a script, and makes up for how Node.js has changed since that was built.
import buffer from "node:buffer";
import http from "node:http";
import https from "node:https";

buffer.SlowBuffer ??= Buffer;

// Node.js hangs up on a tunnel whose handshake is answered at once, as the stand-in's is.
const internals = process.getBuiltinModule?.("_http_agent");
if (internals?.hasPendingRead) internals.hasPendingRead = () => false;

// Today's fetch refuses the proxy agent that such a release brings, so it gets Node's own, from the same variables.
if (http.setGlobalProxyFromEnv) {
  const agents = [http.globalAgent, https.globalAgent];
  http.setGlobalProxyFromEnv();
  [http.globalAgent, https.globalAgent] = agents;
  const { fetch } = globalThis;
  globalThis.fetch = (resource, options) => fetch(resource, { ...options, dispatcher: undefined });
}
