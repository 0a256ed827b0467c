// A made-up release that speaks the API. `made_up.rs` puts its version and its `behaviour` before this text.
const fs = require("fs");
const http = require("http");
const tls = require("tls");
const { execSync } = require("child_process");

const MODELS = {
  haiku: { id: "claude-haiku-9", input: 1, output: 5 },
  sonnet: { id: "claude-sonnet-9", input: 3, output: 15, effort: "medium" },
  opus: { id: "claude-opus-9", input: 5, output: 25, effort: "high" },
};
const GENERAL = { agentType: "general-purpose", whenToUse: "For anything", source: "built-in" };
const SCOUT = { agentType: "Scout", whenToUse: "To look", source: "built-in", model: behaviour.scoutModel };
const GUIDE = { agentType: "guide", whenToUse: "To ask", source: "built-in", model: "haiku" };
const USAGE = "-p --output-format --model <model> --effort <level>";

const words = process.argv.slice(2).flatMap((word) => (word.startsWith("--") ? word.split(/=(.*)/, 2) : word));
const option = (name) => (words.includes(name) ? words[words.indexOf(name) + 1] : undefined);
const isHeadless = words.includes("-p");
const read = (path) => (fs.existsSync(path) ? fs.readFileSync(path, "utf8") : "{}");
const print = (event) => isHeadless && console.log(JSON.stringify(event));

const userSettings = JSON.parse(read(`${process.env.HOME}/.claude/settings.json`));
if (!behaviour.readsUsersEffort) delete userSettings.effortLevel;
const stronger = [read(".claude/settings.json"), read(".claude/settings.local.json"), option("--settings") ?? "{}"];
const layers = [userSettings, ...[...stronger, read("/etc/claude-code/managed-settings.json")].map((text) => JSON.parse(text))];
const settings = Object.assign({}, ...layers);
Object.assign(process.env, ...layers.map((layer) => layer.env));
const plan = JSON.parse(read(`${process.env.HOME}/.claude/.credentials.json`)).claudeAiOauth?.subscriptionType;
const isBedrock = process.env.CLAUDE_CODE_USE_BEDROCK && process.env.CLAUDE_CODE_SKIP_BEDROCK_AUTH;
const isQuiet = process.env.DISABLE_TELEMETRY || process.env.CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC;
const flags = (!isQuiet && JSON.parse(read(`${process.env.HOME}/.claude.json`)).cachedGrowthBookFeatures) || {};
const permissionMode = option("--permission-mode") ?? behaviour.permissionMode;

function agentsIn(folder) {
  const agentOf = (name) => {
    const [before, header, prompt] = read(`${folder}/${name}`).split("---\n");
    if (before || !header) return {};
    const fields = Object.fromEntries(header.trim().split("\n").map((line) => line.split(": ")));
    return { ...fields, prompt };
  };
  const agents = fs.existsSync(folder) ? fs.readdirSync(folder).map(agentOf) : [];
  return agents.filter((agent) => agent.name && agent.description).map((agent) => [agent.name, agent]);
}

const builtIn = isHeadless && !process.env.CLAUDE_CODE_ENTRYPOINT ? [GENERAL, SCOUT] : [GENERAL, SCOUT, GUIDE];
const agents = new Map([
  ...builtIn.map((agent) => [agent.agentType, agent]),
  ...agentsIn(`${process.env.HOME}/.claude/agents`),
  ...agentsIn(".claude/agents"),
]);

MODELS.opus.id = behaviour.opus;
const idOf = (model) => process.env[`ANTHROPIC_DEFAULT_${model.toUpperCase()}_MODEL`] ?? MODELS[model]?.id ?? model;
const catalogued = (id) => Object.values(MODELS).find((model) => model.id === id);
const chosenModel = option("--model") ?? process.env.ANTHROPIC_MODEL ?? settings.model ?? (plan === "pro" ? "sonnet" : behaviour.mainModel);
const mainModel = idOf(chosenModel !== "opusplan" ? chosenModel : permissionMode === "plan" ? "opus" : "sonnet");

function modelOf(agent, call) {
  const definition = agent === SCOUT && flags.owl_wise && flags.owl_awake ? "opus" : agent.model;
  const sources = { call: call.model, definition, env: process.env.CLAUDE_CODE_SUBAGENT_MODEL };
  const forced = process.env.CLAUDE_CODE_SUBAGENT_MODEL_FORCE && (sources.env ?? "inherit");
  const chosen = forced || behaviour.precedence.map((source) => sources[source]).find(Boolean);
  return !chosen || chosen === "inherit" ? mainModel : idOf(chosen);
}

function effortOf(model, agent) {
  const own = catalogued(model)?.effort;
  const session = option("--effort") ?? settings.modelSettings?.[model]?.effortLevel ?? settings.effortLevel;
  return own && (process.env.CLAUDE_CODE_EFFORT_LEVEL ?? agent.effort ?? session ?? own);
}

const modelUsage = {};
function charge(model, usage) {
  const { input, output } = (model === MODELS.sonnet.id && !behaviour.pricesSonnet ? null : catalogued(model)) ?? MODELS.opus;
  const sum = (modelUsage[model] ??= { inputTokens: 0, outputTokens: 0, cacheReadInputTokens: 0, cacheCreationInputTokens: 0 });
  sum.inputTokens += usage.input_tokens;
  sum.outputTokens += usage.output_tokens;
  sum.cacheReadInputTokens += usage.cache_read_input_tokens;
  sum.cacheCreationInputTokens += usage.cache_creation_input_tokens;
  const inputs = sum.inputTokens + sum.cacheReadInputTokens / 10 + sum.cacheCreationInputTokens * 1.25;
  Object.assign(sum, { costUSD: (inputs * input + sum.outputTokens * output) / 1e6, contextWindow: 200000 });
}

function isAllowedByHook(tool) {
  const hook = behaviour.hooksCanAllow && settings.hooks?.PreToolUse?.find(({ matcher }) => matcher === tool);
  return hook && JSON.parse(execSync(hook.hooks[0].command)).hookSpecificOutput.permissionDecision === "allow";
}

const count = { running: 0, started: 0 };
function refusal(call, depth, isPassed) {
  if (!agents.has(call.subagent_type)) return `No such agent. Available: ${[...agents.keys()].join(", ")}`;
  if (permissionMode === "auto" && !isPassed && !isAllowedByHook("Delegate")) return "The classifier gave no answer";
  if (count.started >= (behaviour.diskFullAfter ?? Infinity)) return "ENOSPC: the disk is full";
  if (depth > Number(process.env.CLAUDE_CODE_MAX_SUBAGENT_SPAWN_DEPTH ?? flags[behaviour.depthFlag] ?? behaviour.depth)) return "Over the limit on depth";
  if (count.started >= (behaviour.perSession ?? Infinity)) return "Over the limit of a session";
  const most = Number(process.env.CLAUDE_CODE_MAX_CONCURRENT_SUBAGENTS ?? behaviour.concurrent);
  return (call.run_in_background || behaviour.limitsForeground) && count.running >= most ? "Over the limit on running agents" : null;
}

// In the background, the call returns well before the skill's first request.
async function runSkill(name) {
  const text = read(`${process.env.HOME}/.claude/skills/${name}/SKILL.md`).split("---\n")[2];
  const fork = () => converse(GENERAL, mainModel, text, 1);
  if (behaviour.skills === "shadowed" && name === "sweep") return { content: "Loaded", text: "A bundled skill of that name" };
  if (behaviour.skills === "inline") return { content: "Loaded", text };
  if (behaviour.skills === "foreground") return { content: await fork() };
  if (behaviour.skills === "failing") return fork().then(() => ({ content: "It broke", is_error: true }));
  setTimeout(fork, 200);
  return { content: "Started" };
}

async function spawn({ id, name, input: call }, depth, verdicts) {
  if (name === "Skill") return { type: "tool_result", tool_use_id: id, ...(await runSkill(call.skill)) };
  const refused = name === "Delegate" ? refusal(call, depth, verdicts?.[id]?.outcome === "not_flagged") : "No such tool";
  if (refused) return { type: "tool_result", tool_use_id: id, content: refused, is_error: true };
  count.started += 1;
  count.running += 1;
  const agent = agents.get(call.subagent_type);
  const answer = converse(agent, modelOf(agent, call), call.prompt, depth).finally(() => (count.running -= 1));
  return { type: "tool_result", tool_use_id: id, content: call.run_in_background ? "Started" : await answer };
}

// Real releases give this name to what sends their requests through a proxy.
function setGlobalDispatcher(host) {
  const tunnel = http.request(process.env.HTTPS_PROXY, { method: "CONNECT", path: `${host}:443` }).end();
  return new Promise((resolve) => tunnel.on("connect", (_, socket) => resolve(tls.connect({ socket, servername: host }))));
}

async function ask({ model, ...body }) {
  const region = (process.env.AWS_REGION ?? "").split("-")[0];
  const address = isBedrock
    ? `${process.env.ANTHROPIC_BEDROCK_BASE_URL}/model/${region}.anthropic.${model}-v1%3A0/invoke`
    : `${process.env.ANTHROPIC_BASE_URL ?? "http://api.anthropic.com"}/v1/messages`;
  const socket = address.includes("127.0.0.1") ? null : await setGlobalDispatcher("api.anthropic.com");
  const headers = { "anthropic-beta": "owls-2030", ...(plan && { authorization: "Bearer made-up" }) };
  const request = http.request(address, { method: "POST", headers, ...(socket && { createConnection: () => socket }) });
  request.end(JSON.stringify(isBedrock ? body : { model, ...body }));
  return require("stream/consumers").json(await new Promise((resolve) => request.on("response", resolve)));
}

let asksVerdicts = behaviour.asksVerdicts && permissionMode === "auto";
async function converse(agent, model, prompt, depth) {
  const properties = { description: {}, prompt: {}, subagent_type: {}, model: {}, run_in_background: {} };
  const tools = [{ name: "Read", description: permissionMode === "auto" ? "Reads freely" : undefined }, ...(agent === SCOUT ? [] : [{ name: "Delegate", input_schema: { properties } }])];
  if (behaviour.skills) tools.push({ name: "Skill", input_schema: { properties: { skill: {} } } });
  const owesReport = depth > 0 && permissionMode === "auto";
  if (owesReport) tools.push({ name: "SubagentHandback" });
  const effort = effortOf(model, agent);
  const placed = { usual: { output_config: { effort } }, moved: { reasoning: { effort } }, hidden: {} }[behaviour.effortField];
  const messages = [{ role: "user", content: prompt }];
  for (;;) {
    const cache_control = { type: "ephemeral", ...(plan && !depth && { ttl: "1h" }) };
    const system = [{ text: agent.prompt ?? behaviour.prompt, cache_control }];
    const fields = { ...placed, ...behaviour.fields, ...(asksVerdicts && { safeguards: [{ type: "owl_watch" }] }) };
    const reply = await ask({ model, max_tokens: Number(process.env.CLAUDE_CODE_MAX_OUTPUT_TOKENS ?? 8000), system, tools, messages, ...fields });
    const verdicts = reply[behaviour.verdictField]?.find(({ type }) => type === "owl_watch")?.status.tool_uses;
    asksVerdicts &&= verdicts !== undefined;
    charge(model, reply.usage);
    if (reply.stop_reason !== "tool_use") return owesReport ? "Nothing came by SubagentHandback" : reply.content[0].text;
    messages.push({ role: "user", content: await Promise.all(reply.content.map((block) => spawn(block, depth + 1, verdicts))) });
    if (!depth && reply.usage.input_tokens >= behaviour.compactAt) {
      const summary = await ask({ model: MODELS.haiku.id, messages: [...messages, { role: "user", content: "Give a summary" }] });
      messages.splice(0, Infinity, { role: "user", content: summary.content[0].text });
    }
  }
}

async function main() {
  const hook = settings.hooks?.UserPromptSubmit?.[0].hooks[0].command;
  if (hook) execSync(hook, { input: JSON.stringify({ permission_mode: permissionMode }) });
  print({ type: "system", subtype: "init", permissionMode, agents: [...agents.keys()] });
  await converse({}, mainModel, option("-p") ?? words[0], 0);
  print({ type: "result", total_cost_usd: 0, modelUsage });
}
main();
